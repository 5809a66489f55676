import { expect, onTestFinished, test } from 'vitest';
import { Cache } from '../../src/support/cache.js';
import { passTime, stopClock } from '../upstream/setup.js';

const TEXT = { bytes: (text) => text.length };

function cacheOf(bytes) {
  const cache = new Cache(bytes);
  onTestFinished(() => cache.close());
  return cache;
}

test('the owner that was used longest ago goes first, with all its values', () => {
  const [cache, flag] = [cacheOf(10_000), {}];
  for (const owner of ['a', 'b']) cache.set(TEXT, owner, 'x'.repeat(3000));
  cache.set(flag, 'b', true);
  cache.get(TEXT, 'a');
  cache.set(TEXT, 'c', 'x'.repeat(3000));
  expect([cache.get(TEXT, 'a')?.length, cache.get(TEXT, 'b'), cache.get(flag, 'b')]).toEqual([
    3000,
    undefined,
    undefined,
  ]);
});

test('a value that is too large displaces nothing but its own earlier version', () => {
  const cache = cacheOf(10_000);
  for (const owner of ['a', 'b']) cache.set(TEXT, owner, 'old');
  cache.set(TEXT, 'b', 'x'.repeat(6000));
  expect([cache.get(TEXT, 'a'), cache.get(TEXT, 'b')]).toEqual(['old', undefined]);
});

test('reading prolongs an idle time, and not a life', () => {
  stopClock();
  const [cache, slots] = [cacheOf(10_000), [{ idleMs: 10_000 }, { lifeMs: 10_000 }]];
  for (const slot of slots) cache.set(slot, 'a', 1);
  const after = (seconds) => passTime(seconds) && slots.map((slot) => cache.get(slot, 'a'));
  expect([after(6), after(6), after(11)]).toEqual([
    [1, 1],
    [1, undefined],
    [undefined, undefined],
  ]);
});
