import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));

// Why light-my-request, which only fastify uses, and @fastify/static are held at one version.
test('no locked dependency asks for a Node later than 20', () => {
  const oldestMajor = (range) => Math.min(...range.split('||').map((part) => Number(/\d+/.exec(part)?.[0] ?? 0)));
  const tooNew = Object.keys(packages).filter((name) => oldestMajor(packages[name].engines?.node ?? '*') > 20);
  expect(tooNew).toEqual([]);
});
