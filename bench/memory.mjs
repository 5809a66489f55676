// Times memory on made-up pages. Run `npm run build`, then `node bench/memory.mjs`.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { configOf } from '../dist/config/load.js';
import { WORDINGS } from '../dist/config/wording.js';
import { Memories } from '../dist/memory/memories.js';
import { createMessage } from '../dist/messages/message.js';
import { openStore } from '../dist/store/open.js';
import { Cache } from '../dist/support/cache.js';
import { counterFor } from '../dist/tokens/counter.js';

const RUNS = 300;
const EDITS = 100;
const VOCABULARY = 40_000;
const DIMENSIONS = 384;

let state = 1;
function random() {
  state = (state * 48_271) % 2_147_483_647;
  return state / 2_147_483_647;
}

const repeated = (length, make) => Array.from({ length }, make);
const words = repeated(VOCABULARY, () =>
  repeated(3 + random() * 6, () => String.fromCharCode(97 + random() * 26)).join(''),
);
/** A few words are common and most are rare, as in a real language. */
const write = (length) => repeated(length, () => words[Math.floor(VOCABULARY ** random()) - 1]).join(' ');
const embedder = {
  model: 'instant',
  embed: async (texts) => texts.map(() => repeated(DIMENSIONS, () => random() - 0.5)),
};

const dataDir = mkdtempSync(join(tmpdir(), 'pleat-bench-'));
const { settings, profiles } = configOf({ dataDir, memory: { enabled: true } });
const log = pino({ level: 'silent' });
const store = openStore(settings, log);
const memories = new Memories(settings, store, new Cache(), log);
const shared = {
  latest: 0,
  profile: profiles.default,
  tokens: 3276,
  counter: counterFor('any'),
  wording: WORDINGS.full,
};

async function measure(count) {
  const owner = `pages-${count}`;
  const bodies = repeated(count, () => write(20 + random() * 120));
  const save = (n) =>
    writeFileSync(memories.wiki.pathOf(owner, `${n}.md`), `---\ntitle: ${write(3)}\n---\n${bodies[n]}\n`);
  mkdirSync(memories.wiki.pathOf(owner), { recursive: true });
  for (const n of bodies.keys()) save(n);
  await sleep(100);

  // Each question takes eight words from one page.
  async function timed(runs, { before, ...options } = {}) {
    const times = [];
    let found = 0;
    let cpuMs = 0;
    for (let run = 0; run < runs; run++) {
      const n = Math.floor(random() * count);
      const sought = bodies[n].split(' ').slice(5, 13).join(' ');
      const transcript = [
        createMessage({ json: '', role: 'user', text: `What about ${sought}?`, calls: [], media: [], aside: '' }),
      ];
      await before?.(n);
      const usage = process.cpuUsage();
      const start = performance.now();
      const text = await memories.retrieve({ ...shared, owner, transcript, ...options });
      times.push(performance.now() - start);
      const { user, system } = process.cpuUsage(usage);
      cpuMs += (user + system) / 1000;
      found += Number(text.includes(sought));
    }
    times.sort((a, b) => a - b);
    const at = (share) => Number(times[Math.floor(runs * share)].toFixed(1));
    return {
      'median, ms': at(0.5),
      'p95, ms': at(0.95),
      'mean CPU, ms': Number((cpuMs / runs).toFixed(1)),
      found: `${found} of ${runs}`,
    };
  }

  const rows = {
    'first turn': await timed(1),
    'a turn': await timed(RUNS),
    'after an edit': await timed(EDITS, { before: save }),
  };
  await memories.catchUp(owner, embedder);
  rows['with vectors, first turn'] = await timed(1, { embedder });
  rows['with vectors'] = await timed(RUNS, { embedder });
  rows['with vectors, after an edit'] = await timed(EDITS, { embedder, before: save });
  console.log(`${count} pages`);
  console.table(rows);
}

try {
  for (const count of [199, 5000]) await measure(count);
} finally {
  await memories.close();
  await store.close();
  rmSync(dataDir, { recursive: true });
}
