// Times the embedding model that Pleat runs itself, and weighs it. Run `npm run build`, then `node bench/embedding.mjs`.
import { pino } from 'pino';
import { LocalModel } from '../dist/search/model/local-model.js';

const RUNS = 30;
const QUESTION = 'Which hostel did you recommend for my trip to Slovenia?';
const megabytes = (bytes) => Math.round(bytes / 1e6);

const before = process.memoryUsage.rss();
const model = new LocalModel({ embeddingDir: process.env.PLEAT_EMBEDDING_DIR ?? null }, pino());
if (!(await model.load())) throw new Error(model.fault);

/** CPU time, which other programs on the machine disturb less than the clock's. */
async function medianMs(text) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const start = process.cpuUsage();
    await model.embedder.embed([text], new AbortController().signal);
    const { user, system } = process.cpuUsage(start);
    times.push(Math.round((user + system) / 1000));
  }
  return times.sort((a, b) => a - b)[RUNS / 2];
}

console.table({
  'a passage of 400 bytes, ms': await medianMs(QUESTION.repeat(8).slice(0, 400)),
  'the longest query, ms': await medianMs(QUESTION.repeat(4).slice(0, 200)),
  'a question of 10 words, ms': await medianMs(QUESTION),
  'more memory, MB': megabytes(process.memoryUsage.rss() - before),
  'at the peak, MB': megabytes(1024 * process.resourceUsage().maxRSS - before),
});
await model.close();
