import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { assistant, chatOf, tag, user } from '../support/chats.js';
import { sendJson } from '../support/model-server.js';
import { startPair, temporaryFolder, until } from '../support/proxy.js';

const HELLO = { messages: [user('Hello.')] };

async function scrape({ origin }) {
  const text = await (await fetch(`${origin}/metrics`)).text();
  return Object.fromEntries(
    [...text.matchAll(/^(pleat_\S+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
}

test('counts what the responses and the model server saw', async () => {
  const { server, proxy } = await startPair({ window: 2048 });
  const headers = { 'x-session-id': 'boat' };
  const chat = chatOf(24);
  const replies = (await proxy.play(chat, { headers })).map(({ reply }) => reply);
  const before = await scrape(proxy);
  const asking = [...chat, assistant('Noted.'), user(`Remind me, what did I say earlier about ${tag(1)}?`)];
  replies.push(await proxy.chat({ messages: asking }, headers));
  await proxy.post('{').then((response) => response.text());
  await proxy.settle();

  const total = (name) => replies.reduce((sum, reply) => sum + Number(reply.headers[`x-context-tokens-${name}`]), 0);
  const folds = proxy.logs.filter(({ folded }) => folded).length;
  const metrics = await scrape(proxy);
  expect(Math.min(folds, server.summaries.length, metrics.pleat_added_seconds_sum)).toBeGreaterThan(0);
  expect(metrics).toMatchObject({
    'pleat_requests_total{status="200"}': 25,
    'pleat_requests_total{status="400"}': 1,
    pleat_added_seconds_count: 25,
    pleat_tokens_in_total: total('in'),
    pleat_tokens_sent_total: total('sent'),
    pleat_folds_total: folds,
    pleat_recalls_total: before.pleat_recalls_total + 1,
    pleat_summary_failures_total: 0,
    pleat_store_errors_total: 0,
  });
  expect(metrics.pleat_summaries_total).toBeGreaterThan(0);
});

test('counts each failed attempt at a summary', async () => {
  const { server, proxy } = await startPair({ window: 2048 }, { summary: { retries: 1 } });
  server.onSummary = (_record, res) => sendJson(res, 500, { error: { message: 'Out of memory.' } });
  await proxy.chat({ messages: chatOf(24) });
  await proxy.settle();
  expect(await scrape(proxy)).toMatchObject({ pleat_summary_failures_total: 2, pleat_summaries_total: 0 });
});

test('counts a store that fails', async () => {
  const dataDir = join(await temporaryFolder(), 'file');
  await writeFile(dataDir, '');
  const { proxy } = await startPair({}, { dataDir });
  await proxy.chat(HELLO, { 'x-session-id': 'boat' });
  await until(async () =>
    expect(await scrape(proxy)).toMatchObject({
      pleat_store_errors_total: 1,
      'pleat_warnings_total{warning="store_unavailable"}': 1,
    }),
  );
});

test('nothing that a client chooses makes a new series', async () => {
  const { proxy } = await startPair();
  await proxy.chat(HELLO);
  const series = Object.keys(await scrape(proxy));
  await proxy.chat({ ...HELLO, model: 'other' }, { 'x-session-id': 'new', authorization: 'Bearer new' });
  await proxy.chat(HELLO, { 'x-context-mode': 'story', 'x-context-window': '3000' });
  await fetch(`${proxy.origin}/some/path`).then((response) => response.text());
  expect(Object.keys(await scrape(proxy))).toEqual(series);
});

test('needs a client key where there are keys', async () => {
  const { proxy } = await startPair({}, { keys: [{ name: 'scraper', key: 'secret' }] });
  expect((await fetch(`${proxy.origin}/metrics`)).status).toBe(401);
  const response = await fetch(`${proxy.origin}/metrics`, { headers: { authorization: 'Bearer secret' } });
  expect([response.status, response.headers.get('content-type')]).toEqual([200, expect.stringMatching(/^text\/plain/)]);
});
