// A chat's time to first token on a real server, with background summaries on and off.
// Usage, after npm run build: node bench/first-token.mjs UPSTREAM_URL MODEL [PAUSE_MS]
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import { pino } from 'pino';
import { configOf } from '../dist/config/load.js';
import { openServices } from '../dist/pipeline/services.js';
import { startProxy } from '../dist/server/app.js';

const [upstream, model, pause = '5000'] = process.argv.slice(2);
if (!model) throw new Error('Usage: node bench/first-token.mjs UPSTREAM_URL MODEL [PAUSE_MS]');
const example = JSON.parse(await readFile(new URL('../examples/conversation.json', import.meta.url), 'utf8'));

async function firstTokenMs(client, messages) {
  const began = performance.now();
  const stream = await client.chat.completions.create({ ...example, model, messages, max_tokens: 64, stream: true });
  let ms;
  for await (const { choices } of stream) {
    if (choices[0]?.delta.content || choices[0]?.finish_reason) ms ??= performance.now() - began;
  }
  return ms;
}

/** Plays the example conversation, with a person's pause before each of their messages. */
async function play(summary) {
  const dataDir = await mkdtemp(join(tmpdir(), 'pleat-bench-'));
  const services = openServices(
    configOf({ upstream, port: 0, dataDir, embeddingModel: 'none', summary }),
    pino({ level: 'error' }),
  );
  const outcomes = { written: 0, failed: 0 };
  services.events.on('summary', (outcome) => outcomes[outcome]++);
  const proxy = await startProxy(services);
  const client = new OpenAI({ baseURL: `${proxy.origin}/v1`, apiKey: process.env.OPENAI_API_KEY ?? 'none' });
  await firstTokenMs(client, [{ role: 'user', content: 'Load the model.' }]);
  const times = [];
  for (const [index, { role }] of example.messages.entries()) {
    if (role !== 'assistant') continue;
    if (example.messages[index - 1].role === 'user') await sleep(Number(pause));
    times.push(await firstTokenMs(client, example.messages.slice(0, index)));
  }
  await proxy.close();
  await rm(dataDir, { recursive: true });
  times.sort((a, b) => a - b);
  const at = (share) => Math.round(times[Math.ceil(share * times.length) - 1]);
  const mean = Math.round(times.reduce((sum, ms) => sum + ms) / times.length);
  return {
    requests: times.length,
    'p50 ms': at(0.5),
    'p90 ms': at(0.9),
    'max ms': at(1),
    'mean ms': mean,
    ...outcomes,
  };
}

console.table({ 'summaries off': await play({ model: 'none' }), 'summaries on': await play({}) });
