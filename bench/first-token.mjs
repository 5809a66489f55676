// What a real server reads, and how long a person waits, under compact, under slide, and with no Pleat.
// Usage, after npm run build: node bench/first-token.mjs URL MODEL WINDOW [TURNS]
// Ollama tells what it read only in its log: start it with OLLAMA_DEBUG=1, and name that file in OLLAMA_LOG.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import OpenAI from 'openai';
import { request } from 'undici';
import { configOf } from '../dist/config/load.js';
import { openServices } from '../dist/pipeline/services.js';
import { startProxy } from '../dist/server/app.js';
import { MemoryStore } from '../dist/store/memory.js';
import { silentLog } from '../dist/support/log.js';
import { counterFor } from '../dist/tokens/counter.js';

const [url, model, size, turns = 36] = process.argv.slice(2);
if (!size) throw new Error('Usage: node bench/first-token.mjs URL MODEL WINDOW [TURNS]');
const [window, REPLY_TOKENS] = [Number(size), 16];
const example = JSON.parse(await readFile(new URL('../examples/conversation.json', import.meta.url), 'utf8'));
const said = example.messages.filter(({ role }) => role === 'user').slice(0, Number(turns));

async function readByOllama() {
  const log = process.env.OLLAMA_LOG ? await readFile(process.env.OLLAMA_LOG, 'utf8') : '';
  return [...log.matchAll(/loading cache slot.* remaining=(\d+)/g)].reduce(
    (total, [, tokens]) => total + Number(tokens),
    0,
  );
}

/** Stands before the server, and notes its own count of the tokens that it read anew. */
async function startMeter() {
  const read = { chat: 0, background: 0 };
  const server = createServer(async (req, res) => {
    const body = (await readText(req)) || undefined;
    const [headers, before] = [{ 'content-type': 'application/json' }, await readByOllama()];
    const reply = await request(url + req.url, {
      method: req.method,
      headers,
      body,
      // llama-server closes a connection after a stream, without saying so.
      reset: true,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    res.writeHead(reply.statusCode, { 'content-type': reply.headers['content-type'] ?? 'text/plain' });
    let text = '';
    for await (const bytes of reply.body) {
      text += bytes;
      res.write(bytes);
    }
    const tokens = Number(/"prompt_n":(\d+)/.exec(text)?.[1] ?? (await readByOllama()) - before);
    read[req.headers['x-pleat-task'] ? 'background' : 'chat'] += tokens;
    res.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { read, url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/** Without Pleat a client must leave out the oldest turns itself, or the server refuses or cuts the prompt. */
function newestOf([system, ...history]) {
  const tokens = history.reduce((total, { content }) => total + 8 + counterFor(model).text(content), 0);
  return tokens > 0.8 * window ? newestOf([system, ...history.slice(2)]) : [system, ...history];
}

/** The example's user messages, each answered by the model. The person reads for as long as Pleat is at work. */
async function play(policy) {
  const meter = await startMeter();
  // A small model may repeat itself without end.
  const summary = { idleMs: 0, maxOutputTokens: 120, retries: 0 };
  const config = configOf({ upstream: meter.url, port: 0, embeddingModel: 'none', policy: policy ?? 'off', summary });
  const services = openServices(config, silentLog(), { store: new MemoryStore(3_600_000) });
  const proxy = await startProxy(services);
  const client = new OpenAI({ baseURL: `${policy ? proxy.origin : meter.url}/v1`, apiKey: 'none' });
  const history = [{ role: 'system', content: `You help with a weather station. This is run ${policy}.` }];
  const [waits, pauses] = [[], []];
  for (const message of said) {
    history.push(message);
    const began = performance.now();
    const asked = { model, max_tokens: REPLY_TOKENS, temperature: 0, stream: true };
    const stream = await client.chat.completions.create({ ...asked, messages: policy ? history : newestOf(history) });
    let [content, wait] = ['', undefined];
    for await (const { choices } of stream) {
      content += choices[0]?.delta.content ?? '';
      if (content) wait ??= performance.now() - began;
    }
    history.push({ role: 'assistant', content: content || 'OK.' });
    const answered = performance.now();
    await services.queue.drained();
    waits.push(wait ?? answered - began);
    pauses.push(performance.now() - answered);
  }
  await proxy.close();
  meter.close();
  const seconds = (times, share) =>
    (times.toSorted((a, b) => a - b)[Math.ceil(share * times.length) - 1] / 1000).toFixed(2);
  return {
    'read in chats': meter.read.chat || null,
    'read in all': meter.read.chat + meter.read.background || null,
    'median s': seconds(waits, 0.5),
    'worst s': seconds(waits, 1),
    'all waits s': Math.round(waits.reduce((total, ms) => total + ms) / 1000),
    'longest background s': seconds(pauses, 1),
  };
}

for (const policy of ['compact', 'slide', undefined]) console.table({ [policy ?? 'direct']: await play(policy) });
