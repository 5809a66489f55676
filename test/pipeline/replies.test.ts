// While Pleat offers a tool of its own, whatever it does not understand in a reply must pass exactly.
import { describe, expect, test } from 'vitest';
import { call, chatOf } from '../support/chats.js';
import { chunk } from '../support/model-server.js';
import { eventsOf, startPair } from '../support/proxy.js';

const messages = chatOf(80);
const lookup = { tool_calls: [call('r1', 'recall_history', { query: 'timber' })] };
const BIG = '"trace":18446744073709551615';
const END = 'data: [DONE]\n\n';

/** The client's reply when the model gives these, one for each round. A string is the body as it is. */
async function replyTo(stream, ...replies) {
  const { server, proxy } = await startPair({ tools: true }, { summary: { model: 'none' } });
  server.onChat = (_, res) => {
    const reply = replies[server.chats.length - 1];
    if (typeof reply !== 'string') return reply;
    res.writeHead(200, { 'content-type': stream ? 'text/event-stream' : 'application/json' }).end(reply);
  };
  const text = await (await proxy.post({ messages, stream })).text();
  expect(server.chats[0].body.tools[0].function.name).toBe('recall_history');
  expect([server.chats.length, server.faults]).toEqual([replies.length, []]);
  return { text, server };
}

const whole = (message, finish = 'stop') =>
  `{"id":"c",${BIG},"choices":[{"index":0,"message":${JSON.stringify(message)},"finish_reason":"${finish}"}]}`;
const piece = (fragment) => chunk({ tool_calls: [fragment] });
const fragmentsIn = (text) => eventsOf(text).flatMap(({ choices }) => choices[0]?.delta.tool_calls ?? []);

describe('a stream', () => {
  const custom = [
    { index: 0, id: 'c1', type: 'custom', custom: { name: 'apply_patch', input: '' } },
    { index: 0, custom: { input: '*** Begin' } },
    { index: 0, custom: { input: ' Patch' } },
  ];
  const unusual = [
    `id: 7\ndata: {"id":"chatcmpl-test",${BIG},"choices":[],"prompt_filter_results":[]}\n\n`,
    'data: {"id":"chatcmpl-test","choices":[{"index":0,"delta":{"content":""},"logprobs":{"content":[]}}]}\n\n',
    chunk({ content: [{ type: 'thinking', thinking: 'Hm.' }], audio: { data: 'AAAA' } }),
    'event: ping\ndata: still here\n\n',
    ...custom.map(piece),
    chunk({}, 'tool_calls'),
    END,
  ].join('');

  test('that calls none of its tools arrives byte for byte', async () => {
    expect((await replyTo(true, unusual)).text).toBe(unusual);
  });

  test('does so after a recall round too', async () => {
    const { text } = await replyTo(true, lookup, unusual);
    expect(text.slice(-unusual.length)).toBe(unusual);
  });

  test('keeps a custom call that follows one of its own', async () => {
    const after = custom.map((fragment) => piece({ ...fragment, index: 1 }));
    const stream = [piece({ index: 0, ...lookup.tool_calls[0] }), ...after, chunk({}, 'tool_calls'), END].join('');
    expect(fragmentsIn((await replyTo(true, stream)).text)).toEqual(custom);
  });

  test("keeps a client's call whose name begins like its own, with one finish", async () => {
    const fragments = [
      { index: 0, id: 'c1', function: { name: 're' } },
      { index: 0, function: { name: 'ad', arguments: '{}' } },
      { index: 1, id: 'c2', function: { name: 'recall' } },
    ];
    const { text } = await replyTo(true, [...fragments.map(piece), chunk({}, 'tool_calls'), END].join(''));
    expect(fragmentsIn(text)).toEqual(fragments);
    expect(text.match(/(?<="finish_reason":")\w+|\[DONE\]/g)).toEqual(['tool_calls', '[DONE]']);
  });
});

describe('a whole reply after a recall round', () => {
  const content = [
    { type: 'thinking', thinking: 'Hm.' },
    { type: 'text', text: 'Aft.' },
  ];

  test('arrives byte for byte if nothing was said before', async () => {
    const reply = whole({ role: 'assistant', content, annotations: [] });
    expect((await replyTo(false, lookup, reply)).text).toBe(reply);
  });

  test('keeps its parts after what was said before', async () => {
    const { text } = await replyTo(false, { ...lookup, content: 'Wait. ' }, whole({ role: 'assistant', content }));
    expect(JSON.parse(text).choices[0].message.content).toEqual([{ type: 'text', text: 'Wait. ' }, ...content]);
    expect(text).toContain(BIG);
  });
});

test.each([false, true])('a call of its own in an unusual form stays with Pleat (stream: %s)', async (stream) => {
  const made = { index: '0', id: 'r1', function: { name: 'recall_history', arguments: { messages: '3' } } };
  const calling = stream ? piece(made) + chunk({}, 'tool_calls') + END : whole({ tool_calls: [made] }, 'tool_calls');
  const { text, server } = await replyTo(stream, calling, { content: 'Aft.' });
  expect(text).not.toContain('recall_history');
  expect(server.chats[1].body.messages.at(-1).content).toContain('tag1x');
});
