import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { configOf } from '../../src/config/load.js';
import { WORDINGS } from '../../src/config/wording.js';
import { Memories } from '../../src/memory/memories.js';
import { openStore } from '../../src/store/open.js';
import { Cache } from '../../src/support/cache.js';
import { counterFor } from '../../src/tokens/counter.js';
import { read, user } from '../support/chats.js';

export const counter = counterFor('any');

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'pleat-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

export function recorder() {
  const lines = [];
  return { lines, log: pino({}, { write: (line) => lines.push(line) }) };
}

/** Memory with `pages` in the folder of "ann". */
export function opened(pages = {}, values = {}) {
  const { settings, profiles } = configOf({
    dataDir: scratch(),
    ...values,
    memory: { enabled: true, ...values.memory },
  });
  const { lines, log } = recorder();
  const store = openStore(settings, log);
  const memories = new Memories(settings, store, new Cache(), log);
  onTestFinished(async () => {
    await memories.close();
    await store.close();
  });
  const { wiki, review } = memories;
  const write = (path, text) => put(wiki.pathOf('ann', path), text);
  for (const [path, text] of Object.entries(pages)) write(path, text);
  const shared = { owner: 'ann', profile: profiles.default };
  const ask = (text, options = {}) =>
    memories.retrieve({
      ...shared,
      transcript: read([user(text)]),
      latest: 0,
      tokens: 4000,
      counter,
      wording: WORDINGS.lite,
      ...options,
    });
  const save = (title, content) => memories.save({ ...shared, arguments: JSON.stringify({ title, content }) });
  return { memories, wiki, review, write, ask, save, lines, ...shared };
}
