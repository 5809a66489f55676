// What every wire format must do, seen by its own SDK in front of the proxy and by a strict server behind it.
import { describe, expect, test } from 'vitest';
import { exportJson, importJson } from '../../src/admin/archive.js';
import { listSessions } from '../../src/admin/catalogue.js';
import { requireSent } from '../../src/admin/reading.js';
import { FORMATS, formatNamed, readStored, storedForm } from '../../src/formats/index.js';
import {
  agentOf,
  assistant,
  call,
  calling,
  chatOf,
  filler,
  read,
  result,
  system,
  tag,
  tool,
  user,
} from '../support/chats.js';
import { DIALECTS } from '../support/dialects/index.js';
import { sendJson } from '../support/model-server.js';
import { proxyFor, startPair } from '../support/proxy.js';

const LIMITS = { messages: 1000, nesting: 32, values: 100_000 };
const tools = [tool('read_file')];
const ROUND = [
  system('Be brief.'),
  user('Look.'),
  {
    ...calling(call('a', 'read_file', { path: 'a' }), call('b', 'read_file', { path: 'b' })),
    content: 'I will.',
    reasoning_content: 'Hm.',
  },
  result('a', 'One.'),
  result('b', 'Two.'),
  user('And now?'),
];

test('every format has a dialect to be tested with', () => {
  expect(DIALECTS.map(({ id }) => id).sort()).toEqual(FORMATS.map(({ id }) => id).sort());
});

describe.each(DIALECTS)('$id', (dialect) => {
  const format = formatNamed(dialect.id);
  const bodyOf = (chat) => dialect.write({ model: 'tiny', max_tokens: 256, ...chat });
  const parse = (chat) => format.readRequest(Buffer.from(JSON.stringify(bodyOf(chat))), LIMITS);
  const post = ({ origin }, body, headers = {}) => fetch(origin + dialect.route, { method: 'POST', headers, body });

  test('a chat reads as the same messages as in any other format, and is stored and written back as it came', async () => {
    const request = await parse({ messages: ROUND, tools });
    expect(request).toMatchObject({
      model: 'tiny',
      outputLimit: 256,
      acceptsTools: true,
      toolList: [{ name: 'read_file', isDeferrable: true }],
    });
    expect(request.messages.map(({ hash }) => hash)).toEqual(read(ROUND).map(({ hash }) => hash));
    const restored = request.messages.map((message) => readStored(storedForm(message)));
    expect(restored).toEqual(request.messages);
    expect(
      JSON.parse(
        format.writeBody(
          request.fields,
          restored.map(({ json }) => json),
        ),
      ),
    ).toEqual(JSON.parse(request.bytes));
  });

  test('a shortened or extended message says what the plan says, and keeps its calls and their ids', async () => {
    for (const message of (await parse({ messages: ROUND })).messages) {
      const { role, calls, callId } = message;
      const shortened = {
        text: 'Cut.',
        arguments: calls.map(() => '{"cut":1}'),
        keepsMedia: false,
        keepsReasoning: false,
      };
      const written = (change) => format.readMessage(format.writeMessage({ role, message, tokens: 0, ...change }));
      const cutCalls = calls.map((made) => ({ ...made, arguments: '{"cut":1}' }));
      if (role !== 'system')
        expect(written({ shortened })).toMatchObject({ role, text: 'Cut.', aside: '', callId, calls: cutCalls });
      if (role === 'user' || role === 'system')
        expect(written({ before: ['A'], after: ['Z'] }).text.split(/\n+/)).toEqual(['A', message.text, 'Z']);
    }
  });

  test('a small request goes byte for byte, and a large integer outlives a fold', async () => {
    const { server, proxy } = await startPair();
    const withSeed = (messages) =>
      JSON.stringify(bodyOf({ messages }), null, 1).replace('{', '{"seed":9007199254740993,');
    await post(proxy, withSeed(chatOf(2)));
    expect(server.chats[0].raw).toBe(withSeed(chatOf(2)));
    const { headers } = await post(proxy, withSeed(chatOf(60)));
    expect(server.chats[1].raw).toMatch(/"seed":9007199254740993.*Prior context/s);
    expect(Number(headers.get('x-context-tokens-sent'))).toBeLessThan(4096);
    expect(server.faults).toEqual([]);
  });

  test('a bad body is refused by name, in a shape that the SDK reads', async () => {
    const { proxy } = await startPair();
    const body = bodyOf({ messages: [user('Hi.')] });
    (body.input ?? body.messages)[0].content = 7;
    await expect(dialect.ask(proxy.origin, body)).rejects.toThrow(/Bad field (input|messages)\[0\]\.content/);
    await expect(dialect.ask(proxy.origin, bodyOf({ messages: [user(filler(5000))] }))).rejects.toThrow('too small');
  });

  test('chapters are written, and the session is exported and imported with its last prompt', async () => {
    const { server, proxy } = await startPair();
    await dialect.ask(proxy.origin, bodyOf({ messages: agentOf(30), tools }), { 'x-session-id': 'one' });
    await proxy.settle();
    const [{ key, session }] = await listSessions(proxy.services, 0, 1);
    expect(session.chapters.length).toBeGreaterThan(0);
    const other = await proxyFor(server);
    const imported = await importJson(other.services, await exportJson(proxy.services, key));
    expect(JSON.parse((await requireSent(other.services, imported)).body)).toEqual(JSON.parse(server.chats[0].raw));
    expect((await other.services.transcripts.load(key, imported.usage.shelf)).at(-1)).toMatchObject({
      format: format.id,
      text: 'Noted.',
    });
  });

  describe.each([false, true])('with stream %s', (stream) => {
    const ask = (proxy, chat, headers = {}) => dialect.ask(proxy.origin, bodyOf({ ...chat, stream }), headers);
    const lookUp = call('look', 'recall_history', { query: tag(3) });
    const theirs = call('mine', 'read_file', { path: 'x' });

    test("a round for Pleat's own tool is hidden, and the replies read as one", async () => {
      const { server, proxy } = await startPair({ tools: true });
      const replies = [
        { reasoning_content: 'Hm.', content: 'Let me see. ', tool_calls: [lookUp] },
        { content: 'Found.', tool_calls: [theirs] },
      ];
      server.onChat = () => replies.shift();
      const reply = await ask(proxy, { messages: chatOf(60), tools });
      expect(reply).toMatchObject({ text: 'Let me see. Found.', calls: [['read_file', { path: 'x' }]] });
      expect(server.chats[1].body.messages.slice(-2)).toMatchObject([
        { reasoning_content: 'Hm.' },
        { role: 'tool', content: expect.stringContaining(tag(3)) },
      ]);
      expect(reply.written).toBeGreaterThan(20);
      expect(server.faults).toEqual([]);
    });

    test('words before and after hidden rounds do not run together', async () => {
      const { server, proxy } = await startPair({ tools: true });
      const replies = [
        { content: 'Let me see.', tool_calls: [lookUp] },
        { content: 'Once more.', tool_calls: [lookUp] },
        { content: 'Found it at last.' },
      ];
      server.onChat = () => replies.shift();
      const { text } = await ask(proxy, { messages: chatOf(60), tools });
      expect(text).toBe(['Let me see.', 'Once more.', 'Found it at last.'].join('\n\n'));
    });

    test('a wrong guess at a deferred tool stays hidden once that tool is loaded', async () => {
      const { server, proxy } = await startPair({ tools: true });
      const parameters = { type: 'object', properties: { amount: { type: 'integer' } }, required: ['amount'] };
      const chores = Array.from({ length: 50 }, (_, n) => ({
        type: 'function',
        function: { name: `chore_${n}`, description: filler(90, n), parameters },
      }));
      const replies = [{ cups: 'two' }, { amount: 2 }].map((given, n) => calling(call(`c${n}`, 'chore_30', given)));
      server.onChat = () => replies.shift();
      const { calls } = await ask(proxy, { messages: [user('Go.')], tools: chores });
      expect([calls, replies]).toEqual([[['chore_30', { amount: 2 }]], []]);
    });

    test("beside the client's call, Pleat's is left out and no round follows", async () => {
      const { server, proxy } = await startPair({ tools: true });
      server.onChat = () => ({ content: 'Both.', tool_calls: [lookUp, theirs] });
      expect(await ask(proxy, { messages: chatOf(60), tools })).toMatchObject({
        text: 'Both.',
        calls: [['read_file', { path: 'x' }]],
      });
      expect(server.chats).toHaveLength(1);
    });

    test("a model that calls nothing but Pleat's tool still ends its reply", async () => {
      const { server, proxy } = await startPair({ tools: true });
      server.onChat = () => ({ tool_calls: [lookUp] });
      expect(await ask(proxy, { messages: chatOf(60) })).toMatchObject({ text: '', calls: [] });
    });

    test('an overflow is answered with a smaller prompt', async () => {
      const { server, proxy } = await startPair();
      const message = 'prompt is too long: 3500 tokens > 3000 maximum';
      server.onChat = (_, res) => {
        if (server.chats.length > 1) return { content: 'Fits.' };
        if (!stream) return sendJson(res, 400, { error: { message } });
        res.writeHead(200, { 'content-type': format.framing.contentType }).end(dialect.streamedError(message));
      };
      expect((await ask(proxy, { messages: chatOf(18) })).text).toBe('Fits.');
      expect(server.chats[1].tokens).toBeLessThan(server.chats[0].tokens);
    });

    test('a command is answered without the model, and never reaches it', async () => {
      const { server, proxy } = await startPair();
      const messages = [...chatOf(3), assistant('Aye.'), user('/context')];
      const { text } = await ask(proxy, { messages });
      expect([text, server.chats]).toEqual([expect.stringMatching(/^Context: .* of 4,096/), []]);
      await ask(proxy, { messages: [...messages, assistant(text), user('Go on.')] });
      expect(server.chats[0].text).not.toMatch(/context/i);
    });
  });

  test('an error in a later round, after the stream has begun, reaches the SDK as an error', async () => {
    const { server, proxy } = await startPair({ tools: true });
    server.onChat = (_, res) =>
      server.chats.length > 1
        ? sendJson(res, 429, { error: { message: 'Slow down.' } })
        : { tool_calls: [call('r', 'recall_history', { query: 'x' })] };
    await expect(dialect.ask(proxy.origin, bodyOf({ messages: chatOf(60), stream: true }))).rejects.toThrow(
      'Slow down.',
    );
  });
});
