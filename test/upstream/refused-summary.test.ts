import { expect, test } from 'vitest';
import { ask } from '../../src/summarizer/model.js';
import { standingHeaders } from '../../src/upstream/headers.js';
import { sendJson } from '../support/model-server.js';
import { connected } from './setup.js';

/** A server that refuses with `message` wherever `dislikes` holds, and a way to ask it. */
async function picky(dislikes, message) {
  const { server, upstream } = await connected({ kind: 'unknown' });
  const refused = [];
  server.onSummary = ({ body }, res) => {
    if (!dislikes(body)) return { content: 'Fine.' };
    refused.push(JSON.stringify(body));
    sendJson(res, 400, { error: { message } });
  };
  const summaryModel = { upstream, kind: 'unknown', model: 'tiny', window: 4096, headers: {} };
  const fields = { temperature: 0.4, top_k: 20 };
  const say = (prompt) => ask(summaryModel, { prompt, outputLimit: 100, fields }, new AbortController().signal);
  const lastFields = () => Object.keys(server.summaries.at(-1).body).sort();
  return { refused, say, lastFields };
}

const ALL = ['max_tokens', 'messages', 'model', 'stream', 'temperature', 'top_k'];

test.each([
  [['top_k'], 'Unknown name "topK".'],
  [['max_tokens', 'max_completion_tokens'], 'Unsupported parameter: max_output_tokens'],
  [['top_k'], 'Bad request.'],
  [['temperature', 'stream'], 'Paramètre inconnu.'],
  [['max_tokens', 'max_completion_tokens'], 'Bad request.'],
])('%j alone stay out after the refusal %j', async (disliked, message) => {
  const { refused, say, lastFields } = await picky((body) => disliked.some((field) => field in body), message);
  for (let n = 0; n < 6; n++) expect((await say(`Text ${n}`)).text).toBe('Fine.');
  const before = refused.length;
  await say('One more');
  expect(refused).toHaveLength(before);
  expect(lastFields()).toEqual(ALL.filter((field) => !disliked.includes(field)));
});

test('a text that is refused whatever is left out is not sent again, and costs other texts no field', async () => {
  const { refused, say, lastFields } = await picky(({ messages }) => messages[0].content === 'Bad', 'Filtered.');
  for (let n = 0; n < 4; n++) await expect(say('Bad')).rejects.toThrow('answered 400');
  expect(new Set(refused).size).toBe(refused.length);
  await say('Good');
  expect(lastFields()).toEqual(ALL);
});

test("Pleat's own requests keep a session's headers, and not one request's", () => {
  const kept = { 'x-opencode-session': 's1', 'session-id': 's1' };
  expect(standingHeaders({ ...kept, 'x-request-id': '1', 'idempotency-key': '2' })).toEqual(kept);
});
