import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Embeddings } from '../../src/pipeline/embeddings.js';
import { cosine, decodeVector, encodeVector, vectorsOf } from '../../src/search/vectors.js';
import { answerLookup } from '../../src/selection/lookup.js';
import { LmdbStore } from '../../src/store/lmdb.js';
import { Cache } from '../../src/support/cache.js';
import { assistant, user } from '../support/chats.js';
import { buried, opened, pushed } from './helpers.js';

const DETAIL = 'Our spaniel is called Biscuit.';
const QUESTION = 'Which name for the dog?';
const history = buried(user(DETAIL), assistant('Noted.'));
const folder = 'tenant/session';

/** A model that knows one thing: a spaniel is a dog. */
const meaningOf = (text) => [/spaniel|dog/.test(text) ? 1 : 0, 0.3, (text.length % 7) / 20];

async function setUp() {
  const directory = await mkdtemp(join(tmpdir(), 'pleat-'));
  const logged = [];
  const log = pino({}, { write: (line) => logged.push(line) });
  const store = new LmdbStore(directory, 3_600_000, log);
  onTestFinished(async () => {
    vi.useRealTimers();
    await store.close();
    await rm(directory, { recursive: true });
  });
  await store.write(folder, { session: '{}' });
  const embeddings = new Embeddings(store, new Cache(), log, 2 ** 30);
  const { past } = opened([...history, user(QUESTION)]);
  const embed = vi.fn(async (texts) => texts.map(meaningOf));
  const input = { folder, past, model: 'small', query: QUESTION, embed };
  const embedded = () => embed.mock.calls.flatMap(([texts]) => texts);
  // With the clock stopped, so that a busy machine cannot make it give up.
  const similarityOf = (options = {}) => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    return embeddings.similarity({ ...input, ...options });
  };
  return { store, log, logged, embeddings, input, embedded, similarityOf };
}

test.each([1, 3, 4, 5, 384])(
  'a vector of %i dimensions is stored as its bytes, and keeps its cosines',
  async (length) => {
    const rows = [1, 2].map((seed) =>
      Array.from({ length }, (_, at) => (at ? Math.round(127 * Math.sin(seed * at)) : -127)),
    );
    const dot = (a, b) => a.reduce((total, value, at) => total + value * b[at], 0);
    const [a, b] = await vectorsOf(['a', 'b'], async () => rows, undefined);
    expect(encodeVector(a)).toBe(Buffer.from(rows[0]).toString('base64'));
    const exact = dot(rows[0], rows[1]) / Math.sqrt(dot(rows[0], rows[0]) * dot(rows[1], rows[1]));
    expect(cosine(decodeVector(encodeVector(a)), b)).toBeCloseTo(exact, 10);
  },
);

test('a passage that shares no word with the question is pushed, and found by the tool', async () => {
  const { embeddings, input, similarityOf } = await setUp();
  await embeddings.catchUp(input);
  const similarity = await similarityOf();
  expect(await pushed(history, QUESTION, { similarity, tokens: 60 })).toContain(DETAIL);
  const search = {
    ...opened([...history, user(QUESTION)]),
    arguments: '{"query":"dog"}',
    tokens: 100,
    question: history.length,
  };
  expect(answerLookup(search).text).not.toContain(DETAIL);
  expect(answerLookup({ ...search, past: { ...search.past }, similarity }).text).toContain(DETAIL);
});

test('each passage is embedded once, in batches, also across a restart', async () => {
  const { store, log, embeddings, input, embedded } = await setUp();
  await Promise.all([embeddings.catchUp(input), embeddings.catchUp(input)]);
  const { past } = opened([...history, user(QUESTION), assistant('Biscuit.'), user(DETAIL)]);
  await new Embeddings(store, new Cache(), log, 2 ** 30).catchUp({ ...input, past });
  expect(input.embed.mock.calls.map(([texts]) => texts.length)).toEqual([2, 32, 32, 17, 1]);
  expect(new Set(embedded()).size).toBe(84);
  expect([...(await store.readAll(folder)).keys()].filter((name) => name.startsWith('vector:'))).toHaveLength(84);
});

test('the vectors of another model or session are not used, and then no query is embedded', async () => {
  const { embeddings, input, embedded, similarityOf } = await setUp();
  await embeddings.catchUp(input);
  expect(await similarityOf()).toHaveLength(83);
  input.embed.mockClear();
  expect(await similarityOf({ model: 'large' })).toBeUndefined();
  expect(await similarityOf({ folder: 'other/session' })).toBeUndefined();
  expect(embedded()).toEqual([]);
});

test('a session that is deleted meanwhile does not come back', async () => {
  const { store, embeddings, input } = await setUp();
  input.embed.mockImplementation(async (texts) => {
    await store.remove(folder);
    return texts.map(meaningOf);
  });
  await embeddings.catchUp(input);
  await embeddings.catchUp(input);
  expect((await store.readAll(folder)).size).toBe(0);
  expect(input.embed).toHaveBeenCalledTimes(1);
});

test.each([
  ['an error', (texts) => Promise.reject(new Error(`cannot embed ${texts}`))],
  ['too few vectors', async () => [[1, 0]]],
  ['vectors without numbers', async (texts) => texts.map(() => [null])],
])('after %s it pauses, then goes on', async (_, broken) => {
  const { store, logged, embeddings, input } = await setUp();
  vi.useFakeTimers({ toFake: ['Date'] });
  input.embed.mockImplementationOnce(broken);
  await embeddings.catchUp(input);
  await embeddings.catchUp(input);
  expect(input.embed).toHaveBeenCalledTimes(1);
  expect(logged).toEqual([expect.not.stringContaining('spaniel')]);
  vi.advanceTimersByTime(20_000);
  await embeddings.catchUp(input);
  expect((await store.readAll(folder)).size).toBe(84);
});

test('a server that hangs is given up on, and not waited for again at once', async () => {
  const { embeddings, input, similarityOf } = await setUp();
  await embeddings.catchUp(input);
  const embed = vi.fn(() => {
    vi.advanceTimersByTime(1000);
    return new Promise(() => {});
  });
  expect(await similarityOf({ embed })).toBeUndefined();
  expect(await similarityOf({ embed })).toBeUndefined();
  expect(embed.mock.calls.map(([, signal]) => signal.aborted)).toEqual([true]);
});

test('a store that fails costs only the similarity', async () => {
  const { store, logged, embeddings, input, similarityOf } = await setUp();
  await store.close();
  await embeddings.catchUp(input);
  expect(await similarityOf()).toBeUndefined();
  expect(logged).toHaveLength(2);
});
