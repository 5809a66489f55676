import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from 'lmdb';
import { afterAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { dataDirOf } from '../../src/store/open.js';
import { StoreError } from '../../src/store/store.js';
import { eventually, numbered, openAt } from './contract.js';
import { follow, nodeArguments } from './contract-process.js';

const root = mkdtempSync(join(tmpdir(), 'pleat-lmdb-'));
afterAll(() => rmSync(root, { recursive: true }));

let dataDir: string;
beforeEach(() => {
  dataDir = mkdtempSync(join(root, 'data.'));
});

function rawKeys(): () => string[] {
  const db = open({ path: join(dataDir, 'store'), keyEncoding: 'binary' });
  onTestFinished(() => db.close());
  return () => {
    db.resetReadTxn();
    return [...db.getKeys().map(String)];
  };
}

it("defaults to the user's data folder", () => {
  const folder = dataDirOf({ dataDir: null });
  expect([isAbsolute(folder), basename(folder)]).toEqual([true, 'pleat']);
  expect(dataDirOf({ dataDir: 'data' })).toBe(resolve('data'));
});

it('makes the data folder private, new or not, and keeps to a subfolder', async () => {
  chmodSync(dataDir, 0o755);
  for (const folder of [dataDir, join(dataDir, 'new', 'deeper')]) {
    await openAt({ dataDir: folder }).check();
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    expect(readdirSync(folder)).toEqual(['store']);
  }
});

it('keeps the released layout', async () => {
  const store = openAt({ dataDir });
  await store.write('f', { a: '1' }, { listed: true });
  await store.lease('job', 60_000);
  expect(rawKeys()().join(' ')).toMatch(/^folder:f lease:job recent:\d{16}:f record:[\w-]{12}:a$/);
});

it('fails while the folder cannot be made, and recovers', async () => {
  const obstacle = join(dataDir, 'file');
  writeFileSync(obstacle, '');
  const store = openAt({ dataDir: join(obstacle, 'data') });
  await expect(store.read('f', ['a'])).rejects.toThrow(StoreError);
  await expect(store.check()).rejects.toThrow(/file\/data.*ENOTDIR/);
  rmSync(obstacle);
  expect(await store.write('f', { a: '1' })).toBe(true);
});

it.each([
  ['another kind of file', () => Buffer.alloc(20_000, 'text')],
  ['a file cut short', (whole) => whole.subarray(0, 100)],
])('names %s as the cause, leaves it alone, and recovers once it is gone', async (_, damage) => {
  const first = openAt({ dataDir });
  await first.check();
  await first.close();
  const file = join(dataDir, 'store', 'data.mdb');
  const damaged = damage(readFileSync(file));
  writeFileSync(file, damaged);
  const store = openAt({ dataDir });
  await expect(store.check()).rejects.toThrow(/not an LMDB file/);
  expect(readFileSync(file).equals(damaged)).toBe(true);
  rmSync(file);
  await store.check();
});

it('fails while its files cannot be opened, and recovers', async () => {
  const lock = join(dataDir, 'store', 'lock.mdb');
  mkdirSync(lock, { recursive: true });
  const store = openAt({ dataDir });
  await expect(store.check()).rejects.toThrow(StoreError);
  rmSync(lock, { recursive: true });
  await store.check();
});

it('outlives a write that the disk has no room for', async () => {
  const script = `
    await store.write('f', { a: 'kept' });
    await store.write('f', { a: 'lost', b: 'x'.repeat(20e6) }).catch((error) => console.log(error.constructor.name));
    await store.write('f', { c: 'later' });
    console.log(JSON.stringify([...(await store.readAll('f'))]))`;
  const limited = ['-c', 'ulimit -f 4096; exec "$@"', 'sh', process.execPath];
  const { lines, ended } = follow('sh', [...limited, ...nodeArguments({ dataDir }, script)]);
  expect(await ended).toBe(0);
  expect(lines).toEqual(['StoreError', '[["a","kept"],["c","later"]]']);
});

it('sweeps expired folders and leases, and leaves nothing of a removed folder', async () => {
  const first = openAt({ dataDir }, 1);
  await first.write('large', numbered(5000, 'text'), { listed: true });
  await Promise.all(Array.from({ length: 2500 }, (_, index) => first.write(`f${index}`, { a: '1' })));
  await first.write('kept', numbered(3, 'text'), { lasting: true, listed: true });
  await first.lease('job', 1);
  await first.close();
  await sleep(10);
  const store = openAt({ dataDir });
  const keys = rawKeys();
  await eventually(() => expect(keys().length).toBe(5));
  await store.remove('kept');
  expect(keys()).toEqual([]);
});

it("sees another process's write at once", async () => {
  const store = openAt({ dataDir });
  await store.write('f', { a: 'server' });
  await store.read('f', ['a']);
  const script = `await store.write('f', { a: (await store.read('f', ['a'])) + ', then command' })`;
  execFileSync(process.execPath, nodeArguments({ dataDir }, script));
  expect(await store.read('f', ['a'])).toEqual(['server, then command']);
});

it('loses nothing when processes race', async () => {
  const script = `
    await store.write('ready', { [process.pid]: '' });
    while ((await store.readAll('ready')).size < 2) await new Promise((resolve) => setTimeout(resolve, 5));
    for (let done = 0; done < 200; ) {
      const [expected] = await store.read('f', ['n']);
      if (await store.write('f', { n: String(Number(expected ?? 0) + 1) }, { guard: { name: 'n', expected } })) done++;
    }`;
  const racers = [1, 2].map(() => follow(process.execPath, nodeArguments({ dataDir }, script)).ended);
  expect(await Promise.all(racers)).toEqual([0, 0]);
  expect(await openAt({ dataDir }).read('f', ['n'])).toEqual(['400']);
});

it.each([
  ['alone', false],
  ['beside another', true],
])('keeps every acknowledged write whole when a process is killed %s', async (_, beside) => {
  const script = `
    for (let round = 0; ; round++) {
      await store.write('f', Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [index, String(round)])));
      console.log(round);
    }`;
  const neighbour = beside ? openAt({ dataDir }) : undefined;
  const { child, lines, ended } = follow(process.execPath, nodeArguments({ dataDir }, script));
  await eventually(() => expect(lines.length).toBeGreaterThan(5));
  child.kill('SIGKILL');
  await ended;
  const store = neighbour ?? openAt({ dataDir });
  const records = await store.readAll('f');
  expect([records.size, new Set(records.values()).size]).toEqual([3000, 1]);
  expect(Number(records.get('0'))).toBeGreaterThanOrEqual(Number(lines.at(-1)));
  expect(await store.write('f', { after: '1' })).toBe(true);
});
