// What holds for one wire format alone. All that they share is in contract.test.ts.
import { describe, expect, test, vi } from 'vitest';
import { listSessions } from '../../src/admin/catalogue.js';
import { adminOf, TOKEN } from '../admin/setup.js';
import { agentOf, assistant, call, calling, chatOf, filler, result, tool, user } from '../support/chats.js';
import { messages } from '../support/dialects/messages.js';
import { ollama } from '../support/dialects/ollama.js';
import { responses } from '../support/dialects/responses.js';
import { sendJson } from '../support/model-server.js';
import { startPair } from '../support/proxy.js';

const tools = [tool('read_file')];

async function pairFor(dialect, serverOptions = {}, settings = {}) {
  const { server, proxy } = await startPair(serverOptions, settings);
  const post = (body, headers = {}) =>
    fetch(proxy.origin + dialect.route, { method: 'POST', headers, body: JSON.stringify({ model: 'tiny', ...body }) });
  const sent = () =>
    JSON.parse(
      server.requests.findLast(({ route, headers }) => route.endsWith(dialect.route) && !headers['x-pleat-task']).raw,
    );
  return { server, proxy, post, sent };
}

describe.each([messages, responses])('$id', (dialect) => {
  test("where the upstream has no Chat Completions, summaries are asked in the client's format", async () => {
    const { server, proxy, post } = await pairFor(dialect);
    server.routes['POST /v1/chat/completions'] = (_, res) => sendJson(res, 404, { error: { message: 'Not found' } });
    await post(dialect.write({ messages: chatOf(90) }));
    await proxy.settle();
    expect((await listSessions(proxy.services, 0, 1))[0].session.chapters.length).toBeGreaterThan(1);
    expect(server.requests.filter(({ route }) => route.endsWith('completions'))).toHaveLength(1);
  });

  test.each([
    [404, '404 page not found', 'format_not_served'],
    [200, '{"error":"Unexpected endpoint or method. (POST /v1/x). Returning 200 anyway"}', 'format_not_served'],
    [404, '{"error":{"code":"theirs","message":"model \'tiny\' not found"}}', 'theirs'],
  ])('the answer %i %s is told as %s', async (status, text, code) => {
    const { server, post } = await pairFor(dialect);
    server.routes[`POST ${dialect.route}`] = (_, res) => void res.writeHead(status).end(text);
    const { error } = await (await post(dialect.write({ messages: chatOf(2) }))).json();
    expect(error).toMatchObject({
      code,
      message: expect.stringMatching(code === 'theirs' ? 'tiny' : 'served by Ollama from'),
    });
  });
});

describe('messages', () => {
  const thinking = (history) =>
    history.map((message) => (message.tool_calls ? { ...message, reasoning_content: 'Hm.' } : message));
  const VOID =
    'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.';

  test("x-api-key names the tenant, Claude Code's header the session, and a held key goes as x-api-key", async () => {
    const { server, proxy, post } = await pairFor(messages, {}, { upstreamKey: 'held' });
    for (const key of ['a', 'b'])
      await post(messages.write({ messages: chatOf(2) }), { 'x-api-key': key, 'x-claude-code-session-id': 's' });
    await proxy.settle();
    expect((await listSessions(proxy.services, 0, 9)).map(({ session }) => session.id)).toEqual(['s', 's']);
    expect(server.chats[0].headers['x-api-key']).toBe('held');
  });

  test("a cut result keeps its cache mark and its place; thinking and the server's tools stay exactly", async () => {
    const { post, sent } = await pairFor(messages, { strict: false });
    const mark = { cache_control: { type: 'ephemeral' } };
    const asking = [
      { type: 'thinking', thinking: 'Hm.', signature: 'c2ln' },
      { type: 'server_tool_use', id: 's', name: 'web_search', input: { query: 'x' } },
      { type: 'web_search_tool_result', tool_use_id: 's', content: [{ encrypted_content: 'c2ln' }] },
      ...['a', 'b'].map((id) => ({ type: 'tool_use', id, name: 'read_file', input: {} })),
    ];
    const answers = [
      { type: 'tool_result', tool_use_id: 'b', content: 'Short.' },
      {
        type: 'tool_result',
        tool_use_id: 'a',
        is_error: true,
        ...mark,
        content: [{ type: 'text', text: filler(9000), ...mark }],
      },
      { type: 'text', text: '<system-reminder>Friday</system-reminder>' },
    ];
    const body = {
      max_tokens: 256,
      tools: [{ type: 'web_search_20250305', name: 'web_search' }],
      messages: [user('Look.'), assistant(asking), user(answers)],
    };
    expect((await post(body)).status).toBe(200);
    expect([sent().messages[1].content, sent().tools[0]]).toEqual([asking, body.tools[0]]);
    const cut = { ...answers[1], content: [{ type: 'text', text: expect.stringContaining('#4'), ...mark }] };
    expect(sent().messages[2].content).toEqual([answers[0], cut, answers[2]]);
  });

  test.each([
    [8192, { type: 'enabled', budget_tokens: expect.any(Number) }],
    [1024, undefined],
  ])('in a window of %i, a thinking budget follows the lowered limit', async (window, expected) => {
    const { server, post, sent } = await pairFor(messages, { window });
    await post(
      messages.write({ messages: chatOf(2), max_tokens: 32_000, thinking: { type: 'enabled', budget_tokens: 31_999 } }),
    );
    expect([sent().thinking, server.faults]).toEqual([expected, []]);
  });

  test('a voided signature is answered with drop_block, in every later request too', async () => {
    const { server, post } = await pairFor(messages);
    server.onChat = ({ body, headers }, res) =>
      body.thinking.block_binding && headers['anthropic-beta'] === 'mine,thinking-binding-controls-2026-08-01'
        ? { content: 'Noted.' }
        : sendJson(res, 400, {
            error: { message: `${VOID} Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\`.` },
          });
    for (const rounds of [30, 31]) {
      const body = messages.write({ messages: thinking(agentOf(rounds)), tools, thinking: { type: 'adaptive' } });
      expect((await post(body, { 'anthropic-beta': 'mine' })).status).toBe(200);
    }
    expect(server.chats.map(({ raw }) => raw.includes('"signature"'))).toEqual([true, true, true]);
  });

  test('where the server knows no drop_block, the thinking is left out', async () => {
    const { server, post } = await pairFor(messages);
    server.onChat = ({ raw }, res) =>
      raw.includes('"signature"') ? sendJson(res, 400, { error: { message: VOID } }) : { content: 'Noted.' };
    expect((await post(messages.write({ messages: thinking(agentOf(30)), tools }))).status).toBe(200);
    expect(server.chats).toHaveLength(2);
  });

  test('count_tokens passes through, and Node warns of no leak', async () => {
    const warn = vi.spyOn(process, 'emitWarning');
    const { server, proxy } = await pairFor(messages);
    server.routes['POST /v1/messages/count_tokens'] = ({ raw }) => ({ input_tokens: raw.length });
    const body = JSON.stringify(messages.write({ messages: chatOf(60) }));
    expect(await (await fetch(`${proxy.url}/messages/count_tokens`, { method: 'POST', body })).json()).toEqual({
      input_tokens: body.length,
    });
    expect(warn).not.toHaveBeenCalled();
  });
});

describe('responses', () => {
  test.each([
    { previous_response_id: 'resp_1' },
    { conversation: 'conv_1' },
    { input: [{ type: 'item_reference', id: 'msg_1' }] },
  ])('a request with %j goes unchanged, with a warning', async (fields) => {
    const { server, post, sent } = await pairFor(responses);
    server.routes['POST /v1/responses'] = () => ({ status: 'completed', output: [] });
    const body = { model: 'tiny', input: filler(9000), max_output_tokens: 32_000, ...fields };
    expect((await post(body, { 'session-id': 's' })).headers.get('x-context-warning')).toBe('history_on_server');
    expect(sent()).toEqual(body);
  });

  test('a string as input is a user message', async () => {
    const { post, sent } = await pairFor(responses);
    await post({ input: filler(9000) }, { 'x-context-policy': 'truncate' });
    expect(sent().input).toEqual([{ type: 'message', role: 'user', content: expect.stringContaining('#1') }]);
    expect(await (await post({ input: '/context' })).text()).toContain('Context: ');
  });

  test('reasoning stays or goes with its custom call, whose large output becomes a stub', async () => {
    const { server, post, sent } = await pairFor(responses);
    server.routes['POST /v1/responses'] = () => ({ status: 'completed', output: [] });
    const roundOf = (n) => [
      { type: 'reasoning', id: `rs_${n}`, summary: [], encrypted_content: 'c2ln'.repeat(60) },
      { type: 'custom_tool_call', id: `ct_${n}`, call_id: `c${n}`, name: 'apply_patch', input: `patch ${n}` },
      { type: 'custom_tool_call_output', call_id: `c${n}`, output: filler(250, n) },
    ];
    await post(
      { input: [user('Patch it.'), ...Array.from({ length: 9 }, (_, n) => roundOf(n)).flat()] },
      { 'x-context-window': '3500' },
    );
    const [, ...kept] = sent().input;
    const numbers = Array.from({ length: kept.length / 3 }, (_, at) => 9 - kept.length / 3 + at);
    expect(kept).toEqual(
      numbers.flatMap(roundOf).map((item) => (item.output ? { ...item, output: expect.any(String) } : item)),
    );
    expect(JSON.stringify(kept).length).toBeLessThan(
      JSON.stringify(Array.from({ length: 9 }, (_, n) => roundOf(n))).length,
    );
  });

  test('reasoning that came before a hidden call is left out once the server refuses it', async () => {
    const { post, sent } = await pairFor(responses);
    const { input } = responses.write({
      messages: [user('Hi.'), { ...assistant('Ho.'), reasoning_content: 'Hm.' }, user('So?')],
    });
    expect((await post({ input: input.toSpliced(1, 0, input[1]) })).status).toBe(200);
    expect(sent().input.map(({ role, id }) => [role, id])).toEqual([
      ['user', undefined],
      ['assistant', undefined],
      ['user', undefined],
    ]);
  });
});

describe('ollama', () => {
  test("num_ctx is the window, and Pleat's own requests carry the same options and load no model", async () => {
    const { server, proxy, post } = await pairFor(
      ollama,
      { kind: 'ollama', window: 2048 },
      { contextWindow: 2048, adminToken: TOKEN },
    );
    const options = { num_ctx: 6000, num_gpu: 3, stop: ['\n'] };
    const ask = (turns) => post(ollama.write({ messages: chatOf(turns), options, keep_alive: '1h' }));
    await ask(18);
    const response = await ask(60);
    await proxy.settle();
    expect([response.headers.get('x-context-window'), server.faults, server.chats[0].tokens > 2048]).toEqual([
      '6000',
      [],
      true,
    ]);
    expect(server.summaries[0].body).toMatchObject({
      options: { num_ctx: 6000, num_gpu: 3 },
      keep_alive: '1h',
      format: { type: 'object' },
    });
    expect(server.summaries[0].body.options.stop).toBeUndefined();
    const admin = adminOf(proxy.origin);
    const [{ key }] = await admin.get('/sessions');
    const earlier = server.summaries.length;
    await admin.ok('POST', `/sessions/${key}/file`, { first: 1, last: 4 });
    const asked = server.summaries.slice(earlier);
    expect(asked.some(({ text }) => text.includes('#4 '))).toBe(true);
    for (const { body } of asked) expect(body.options.num_ctx).toBe(6000);
    expect(server.requests.filter(({ route }) => /generate|completions/.test(route))).toEqual([]);
  });

  test('it streams unless told not to, and a request without messages goes unchanged and loads nothing', async () => {
    const { server, post, sent } = await pairFor(ollama, { kind: 'ollama', strict: false });
    await post({ messages: [], keep_alive: 0 });
    expect([sent(), server.requests.some(({ route }) => route.includes('generate'))]).toEqual([
      { model: 'tiny', messages: [], keep_alive: 0 },
      false,
    ]);
    expect((await post({ messages: [user('/context')] })).headers.get('content-type')).toBe('application/x-ndjson');
  });

  test('a result with no id is told of the tool that it names', async () => {
    const { server, post } = await pairFor(ollama, { kind: 'ollama' });
    const round = [
      calling(call('', 'first', {}), call('', 'second', {})),
      result('', filler(3200)),
      result('', 'Short.'),
    ];
    const body = ollama.write({ messages: [user('Go.'), ...round, ...agentOf(6, () => 'Short.').slice(2)], tools });
    body.messages[2].tool_name = 'second';
    await post(body);
    expect(server.chats[0].body.messages[2].content).toMatch(/#3.*second/);
  });
});
