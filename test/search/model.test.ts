// The embedding model that Pleat runs itself: its download, what happens without it, and a real one at work.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cacheFolderOf, download } from '../../src/search/model/files.js';
import { longAnswers } from '../recall/conversations.js';
import { assistant, user } from '../support/chats.js';
import { runPleat, startPleat } from '../support/cli.js';
import { startModelServer } from '../support/model-server.js';
import { temporaryFolder, until } from '../support/proxy.js';

const WEIGHTS = Buffer.alloc(200_000, 'weights');
const file = { path: 'model.onnx', bytes: WEIGHTS.length, sha256: createHash('sha256').update(WEIGHTS).digest('hex') };
const MODEL = { repository: 'maker/small', revision: 'abc', files: [file] };
const OWN_MODEL = { PLEAT_EMBEDDING_MODEL: '', PLEAT_SUMMARY_MODEL: 'none' };

const whole = (req, res) => (req.url === '/blob' ? res.end(WEIGHTS) : res.writeHead(302, { location: '/blob' }).end());
const half = (res, then = undefined) =>
  res.writeHead(200, { 'content-length': file.bytes }).write(WEIGHTS.subarray(0, 100_000), then);

async function startHub(answer) {
  const hub = { answer, asked: [], env: {} };
  const server = createServer((req, res) => {
    hub.asked.push(req.url);
    hub.answer(req, res);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  hub.env = { HF_ENDPOINT: `http://127.0.0.1:${server.address().port}/`, HF_HUB_CACHE: await temporaryFolder() };
  const folder = cacheFolderOf(MODEL, hub.env);
  mkdirSync(folder, { recursive: true });
  const onProgress = vi.fn();
  const fetchModel = (env = {}) =>
    download(MODEL, { env: { ...hub.env, ...env }, signal: new AbortController().signal, onProgress });
  return Object.assign(hub, { folder, onProgress, fetchModel });
}

test('a model is fetched once, with progress, and what a killed process left is removed', async () => {
  const { folder, asked, onProgress, fetchModel } = await startHub(whole);
  writeFileSync(join(folder, 'model.onnx.old.part'), 'wei');
  await fetchModel();
  expect(await fetchModel({ HF_HUB_OFFLINE: '1' })).toBe(folder);
  expect(asked).toEqual(['/maker/small/resolve/abc/model.onnx', '/blob']);
  expect(onProgress).toHaveBeenLastCalledWith(file.bytes, file.bytes);
  expect(readdirSync(folder)).toEqual(['model.onnx']);
});

test.each([
  ['is refused', (_, res) => res.writeHead(503).end('busy'), /503/],
  ['breaks off halfway', (_, res) => half(res, () => res.destroy()), /closed|length/i],
  ['stalls halfway', (_, res) => half(res), /timeout/i],
  ['brings a login page', (_, res) => res.end('<html>'), /wrong hash/],
])('a download that %s leaves nothing, and the next one works', async (_, answer, cause) => {
  const hub = await startHub(answer);
  await expect(hub.fetchModel({ HF_HUB_DOWNLOAD_TIMEOUT: '1' })).rejects.toThrow(cause);
  expect(readdirSync(hub.folder)).toEqual([]);
  hub.answer = whole;
  expect(readFileSync(join(await hub.fetchModel(), 'model.onnx')).equals(WEIGHTS)).toBe(true);
});

test('offline, the hub is not asked', async () => {
  const { asked, fetchModel } = await startHub(whole);
  await expect(fetchModel({ HF_HUB_OFFLINE: 'TRUE' })).rejects.toThrow('HF_HUB_OFFLINE');
  expect(asked).toEqual([]);
});

async function chatting(env) {
  const server = await startModelServer({ window: 4096 });
  onTestFinished(() => server.stop());
  const pleat = await startPleat(server, { env: { ...OWN_MODEL, ...env } });
  const told = [user('I only read on a tablet.'), assistant('Noted.')];
  const history = longAnswers.toSpliced(4, 0, ...told);
  const recalledFor = async (text) => {
    await pleat.chat({ messages: [...history, user(text)], max_tokens: 256 }, { 'x-session-id': 'one' });
    return /<recalled>.*<\/recalled>/s.exec(server.chats.at(-1).text)?.[0] ?? '';
  };
  const doctor = async () =>
    (await runPleat(['doctor'], { env: { ...OWN_MODEL, ...env, PLEAT_UPSTREAM: server.url } })).stdout;
  return { pleat, recalledFor, doctor };
}

test.each([
  ['fails', (_, res) => res.writeHead(503).end()],
  ['never ends', (_, res) => half(res)],
])('while the download %s, chats go by words, the doctor says so, and Pleat can stop', async (_, answer) => {
  const hub = await startHub(answer);
  const { pleat, recalledFor, doctor } = await chatting(hub.env);
  expect(hub.asked).toEqual([]);
  await recalledFor('Hello.');
  await until(() => expect(hub.asked).toHaveLength(1));
  expect(await recalledFor('How much was the vignette?')).toContain('16 euros');
  expect(await doctor()).toMatch(/note +Search +by words alone/);
  expect((await pleat.stop()).code).toBe(0);
  expect(hub.asked).toHaveLength(1);
});

test('a folder with a broken model costs only search by meaning', async () => {
  const folder = await temporaryFolder();
  writeFileSync(join(folder, 'model.onnx'), 'no model');
  const { pleat, recalledFor, doctor } = await chatting({ PLEAT_EMBEDDING_DIR: folder });
  await recalledFor('Hello.');
  await until(() => expect(pleat.stderr).toContain('cannot be loaded'));
  expect(await recalledFor('How much was the vignette?')).toContain('16 euros');
  expect(await doctor()).toMatch(/FAULT +Search .*tokenizer_config\.json/);
});

test.runIf(process.env.PLEAT_TEST_HUB)(
  'the default model is downloaded, and finds what shares no word',
  { timeout: 300_000 },
  async () => {
    const network = Object.entries(process.env).filter(([name]) =>
      /^(HF_(?!HUB_OFFLINE)|NODE_EXTRA_CA|(https?|no)_proxy)/i.test(name),
    );
    const { pleat, recalledFor, doctor } = await chatting({
      ...Object.fromEntries(network),
      HF_HUB_CACHE: await temporaryFolder(),
    });
    expect(await recalledFor('Suggest a book.')).toBe('');
    await vi.waitFor(async () => expect(await recalledFor('Suggest a book.')).toContain('I only read on a tablet.'), {
      timeout: 240_000,
      interval: 1000,
    });
    expect(pleat.stderr).toContain('100% of 24 MB');
    expect(await doctor()).toMatch(/ok +Search +by words and.* by meaning/);
    expect((await pleat.stop()).code).toBe(0);
  },
);
