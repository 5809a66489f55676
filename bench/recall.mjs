// Times recall on made-up conversations. Run `npm run build`, then `node bench/recall.mjs`.

import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { WORDINGS } from '../dist/config/wording.js';
import { createMessage } from '../dist/messages/message.js';
import { RecallIndexes } from '../dist/recall/indexes.js';
import { pushRecall } from '../dist/recall/push.js';
import { queryAt } from '../dist/recall/query.js';
import { answerRecall } from '../dist/recall/tool.js';
import { Cache } from '../dist/support/cache.js';
import { counterFor } from '../dist/tokens/counter.js';

const RUNS = 200;
/** Of the time in which this run indexes the first history, so that a slower machine is judged alike. */
const MOST_SHARE = 0.05;
const VISIBLE_MESSAGES = 20;
const shared = { counter: counterFor('any'), wording: WORDINGS.lite, tokens: 1638 };

let state = 1;
function random() {
  state = (state * 48_271) % 2_147_483_647;
  return state / 2_147_483_647;
}

const repeated = (length, make) => Array.from({ length }, make);
const letter = (first, count) => String.fromCharCode(first + Math.floor(random() * count));

/** Makes texts in which a few words are common and most are rare, as in a real language. */
function language(size, makeWord, space) {
  const words = repeated(size, makeWord);
  return (length) => repeated(length, () => words[Math.floor(size ** random()) - 1]).join(space);
}

const latinWord = () => repeated(2 + random() * 6, () => letter(97, 26)).join('');
const rich = language(40_000, latinWord, ' ');
const tiny = language(20, latinWord, ' ');
const chinese = language(40_000, () => letter(0x4e00, 3000) + letter(0x4e00, 3000), '');

const message = (role, text) => createMessage({ json: '', role, text, calls: [], media: [], aside: '' });

/** Made-up words cost more tokens than real ones, so a chat is sized by its bytes. */
function chatOf(bytes, write) {
  const transcript = [];
  for (let size = 0; size < bytes; size += Buffer.byteLength(transcript.at(-1).text)) {
    transcript.push(message(transcript.length % 2 ? 'assistant' : 'user', write(60)));
  }
  return transcript;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function median(work, prepare) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    await prepare?.();
    times.push(await timed(work));
  }
  return times.sort((a, b) => a - b)[RUNS / 2];
}

let mostMs;

async function measure(transcript, write) {
  const indexes = new RecallIndexes(new Cache());
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await sleep(5);
  const indexing = await timed(() => indexes.of('key', transcript));
  await sleep(5);
  delays.disable();

  const index = await indexes.of('key', transcript);
  const search = await median(() =>
    answerRecall({ ...shared, index, transcript, arguments: JSON.stringify({ query: write(8) }) }),
  );
  let latest;
  const nextTurn = async () => {
    const next = [...transcript, message('assistant', write(60)), message('user', `Did we ${write(8)}?`)];
    latest = await indexes.of('key', next);
  };
  const update = await median(nextTurn);
  const push = await median(() => {
    const { length } = latest.transcript;
    const isHidden = (at) => at < Math.max(1, length - VISIBLE_MESSAGES);
    pushRecall({ ...shared, index: latest, query: queryAt(latest.transcript, length - 1), isHidden });
  }, nextTurn);
  // A passage that was read again would be another object.
  const again = index.passages.filter((passage, at) => latest.passages[at] !== passage).length;
  mostMs ??= MOST_SHARE * indexing;
  if (Math.max(search, push) >= mostMs || again > 0) process.exitCode = 1;
  const times = { indexing, 'longest block': delays.max / 1e6, 'next turn': update, search, push };
  return {
    passages: index.passages.length,
    'indexed again': again,
    ...Object.fromEntries(Object.entries(times).map(([name, ms]) => [`${name}, ms`, Number(ms.toFixed(1))])),
  };
}

console.table({
  '4.5 MB, as 1M tokens of English': await measure(chatOf(4_500_000, rich), rich),
  '4.5 MB of 20 words': await measure(chatOf(4_500_000, tiny), tiny),
  '3 MB, 1M Chinese characters': await measure(chatOf(3_000_000, chinese), chinese),
  '500 KB': await measure(chatOf(500_000, rich), rich),
  'a message of 500,000 equal letters': await measure([message('user', 'a'.repeat(500_000))], rich),
  'a message of 1M Chinese characters': await measure([message('user', chinese(500_000))], chinese),
});
if (process.exitCode) console.error(`A median reached ${mostMs.toFixed(0)} ms, or a passage was indexed twice.`);
