// Whether an agent could go on from a prompt with the digest alone: of the names that its next call takes from earlier
// in the transcript, the share that the prompt holds. Usage, after a build: node bench/agents/carry.mjs FOLDER WINDOW
import { configOf } from '../../dist/config/load.js';
import { Recorder, withPleat } from '../../dist/eval/client.js';
import { requestLengths } from '../../dist/eval/requests.js';
import { readSamples } from '../../dist/eval/samples.js';
import { textOf } from '../../dist/eval/scores.js';
import { identifiersIn } from '../../dist/recall/dialogue.js';
import { Cache } from '../../dist/support/cache.js';
import { silentLog } from '../../dist/support/log.js';

const [folder, window] = process.argv.slice(2);
if (!window) throw new Error('Usage: node bench/agents/carry.mjs FOLDER WINDOW');
const { limits } = configOf({}).settings;
const samples = await readSamples(folder, limits);
const recorder = new Recorder(limits, new Cache());
const client = { model: 'any', replyTokens: 256, log: silentLog(), signal: new AbortController().signal };
const namesIn = ({ calls }) => new Set(calls.flatMap((call) => identifiersIn(call.arguments.replace(/\\[nt"]/g, ' '))));

async function measure(send) {
  const sums = { calls: 0, complete: 0, names: 0, held: 0 };
  for (const { file, messages, tools } of samples) {
    for (const length of requestLengths({ messages }).filter((length) => messages[length])) {
      const prompt = { messages: messages.slice(0, length), tools };
      recorder.last = undefined;
      await send(file, prompt);
      const [whole, sent] = [textOf(prompt), recorder.last ? textOf(recorder.last) : ''];
      const needed = [...namesIn(messages[length])].filter((name) => whole.includes(name));
      if (sent === whole || needed.length === 0) continue;
      const held = needed.filter((name) => sent.includes(name)).length;
      sums.calls++;
      sums.complete += Number(held === needed.length);
      sums.names += needed.length;
      sums.held += held;
    }
  }
  const share = (part, all) => `${((100 * part) / all).toFixed(1)}% of ${all}`;
  return { names: share(sums.held, sums.names), 'calls with all': share(sums.complete, sums.calls) };
}

const table = {};
for (const policy of ['compact', 'slide']) {
  const options = { policy, contextWindow: Number(window), embeddingModel: 'none', summary: { model: 'none' } };
  table[policy] = await withPleat({ ...options, fetch: recorder.fetch }, client, measure);
}
console.table(table);
