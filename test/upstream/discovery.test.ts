import { describe, expect, test } from 'vitest';
import { sendJson } from '../support/model-server.js';
import { bearer, connected, passTime, stopClock, until } from './setup.js';

const windowOf = async (upstream, model = 'tiny', headers = {}) => (await upstream.describe(model, headers)).window;
const count = (server, route) => server.requests.filter((request) => request.route === route).length;

describe('each kind of server', () => {
  test.each(['ollama', 'llama.cpp', 'lm-studio', 'vllm', 'docker-model-runner', 'openrouter', 'groq'])(
    '%s tells the window that it serves',
    async (kind) => {
      const { upstream } = await connected({ kind, window: 6144 });
      expect(await upstream.describe('tiny', {})).toMatchObject({ kind, window: 6144, served: 6144 });
    },
  );

  test.each(['ollama', 'llama.cpp', 'lm-studio', 'openrouter'])('%s tells whether tools work', async (kind) => {
    for (const tools of [true, false]) {
      const { upstream } = await connected({ kind, tools });
      expect(await upstream.describe('tiny', {})).toMatchObject({ supportsTools: tools });
    }
  });

  test.each(['openai', 'unknown'])('%s gets windows from the table, and none is invented', async (kind) => {
    const { upstream } = await connected({ kind });
    expect(await upstream.describe('openai/GPT-5-mini', {})).toMatchObject({ kind, window: 272000, served: undefined });
    expect(await windowOf(upstream, 'gpt-5-chat-latest')).toBe(128000);
    expect(await windowOf(upstream)).toBeUndefined();
  });

  test("a local server never gets a hosted model's window, even while it is down", async () => {
    const { server, upstream } = await connected({ kind: 'vllm' });
    expect(await windowOf(upstream, 'gpt-4o')).toBeUndefined();
    await server.stop();
    expect(await windowOf(upstream, 'gpt-5')).toBeUndefined();
  });

  test('a vLLM adapter has the window of its parent', async () => {
    const { server, upstream } = await connected({ kind: 'vllm' });
    const base = { id: 'base', owned_by: 'vllm', max_model_len: 9000, parent: null };
    server.routes['GET /v1/models'] = () => ({ data: [base, { id: 'lora', max_model_len: null, parent: 'base' }] });
    expect(await windowOf(upstream, 'lora')).toBe(9000);
  });

  test('an older LM Studio, which answers 200 on any route, tells its window once the model is loaded', async () => {
    stopClock();
    const { server, upstream } = await connected({ kind: 'lm-studio' });
    const model = { id: 'tiny', state: 'not-loaded', max_context_length: 131072 };
    server.routes['GET /api/ps'] = server.routes['GET /api/v1/models'] = () => ({ error: 'Unexpected endpoint' });
    server.routes['GET /api/v0/models'] = () => ({ data: [model] });
    expect(await upstream.describe('tiny', {})).toMatchObject({ kind: 'lm-studio', window: undefined });
    Object.assign(model, { state: 'loaded', loaded_context_length: 5000 });
    passTime(2);
    expect(await windowOf(upstream)).toBe(5000);
  });
});

describe('servers that resemble others', () => {
  const listing = (entry) => () => ({ data: [{ id: 'tiny', ...entry }] });

  test.each([
    ['koboldcpp', 'koboldcpp'],
    ['someone', 'llama.cpp'],
  ])("one of %s that answers Ollama's routes has its /props read", async (owned_by, kind) => {
    const { server, upstream } = await connected({ window: 6144 });
    server.routes['GET /v1/models'] = listing({ owned_by });
    server.routes['GET /api/ps'] = () => ({ models: [{ name: 'koboldcpp' }] });
    expect(await upstream.describe('any', {})).toMatchObject({ kind, window: 6144 });
  });

  test.each([
    ['llama-swap', 'llama-swap'],
    ['llamacpp', 'llama.cpp'],
  ])('a router of %s loads a model for a chat, and none at the start', async (owned_by, kind) => {
    const { server, upstream } = await connected();
    server.routes['GET /v1/models'] = listing({ owned_by });
    server.routes['GET /props'] = ({ url }) => {
      server.loaded ||= url === '/props?model=tiny';
      return { default_generation_settings: { n_ctx: server.loaded ? 6144 : 0 } };
    };
    expect([await upstream.survey(), server.loaded]).toMatchObject([{ kind, window: undefined }, false]);
    expect(await windowOf(upstream)).toBe(6144);
  });

  test('LM Studio loads a model for its first chat, and none at the start', async () => {
    const { server, upstream } = await connected({ kind: 'lm-studio' });
    const instance = { id: 'tiny', config: { context_length: 6144 } };
    server.routes['GET /api/v1/models'] = () => ({
      models: [{ key: 'tiny', loaded_instances: server.loaded ? [instance] : [] }],
    });
    expect([(await upstream.survey()).window, server.loaded]).toEqual([undefined, false]);
    expect(await windowOf(upstream)).toBe(6144);
    expect(server.chats.map(({ body }) => body.max_tokens)).toEqual([1]);
  });

  test("LiteLLM's input limit goes over the table", async () => {
    const { server, upstream } = await connected({ kind: 'unknown' });
    server.routes['GET /v1/models'] = listing({ id: 'gpt-4o', owned_by: 'openai', max_input_tokens: 9000 });
    expect(await windowOf(upstream, 'gpt-4o')).toBe(9000);
  });

  test.each([401, 403, 404])('a %i for the list of models leaves the table in use', async (status) => {
    const { server, upstream } = await connected({ kind: 'unknown' });
    server.routes['GET /v1/models'] = (_, res) => sendJson(res, status, {});
    expect(await windowOf(upstream, 'claude-opus-5')).toBe(1_000_000);
  });
});

describe('Ollama', () => {
  test.each(['glm-5:cloud', 'gpt-oss:120b-cloud'])('%s runs at its full length, and is not loaded', async (model) => {
    const { server, upstream } = await connected({ kind: 'ollama' });
    expect([await windowOf(upstream, model), server.loaded]).toEqual([131_072, false]);
  });

  const details = (family) => ({ family, parameter_size: '1B', quantization_level: 'Q4_0' });

  test("another client's window is not taken for the one that /v1 gets", async () => {
    const { server, upstream } = await connected({ kind: 'ollama', window: 8192 });
    server.loaded = true;
    server.routes['POST /api/generate'] = () => {
      server.window = 2048;
      return { done_reason: 'load' };
    };
    expect(await windowOf(upstream)).toBe(2048);
  });

  test('a model that is still loaded with the same window is not loaded again, unless that is in doubt', async () => {
    stopClock();
    const { server, upstream } = await connected({ kind: 'ollama' });
    await windowOf(upstream);
    passTime(60);
    expect([await windowOf(upstream), count(server, 'POST /api/generate')]).toEqual([4096, 1]);
    upstream.forgetWindow('tiny');
    expect([await windowOf(upstream), count(server, 'POST /api/generate')]).toEqual([4096, 2]);
  });

  test('a model is found when its runner is listed under another name', async () => {
    const { server, upstream } = await connected({ kind: 'ollama' });
    server.routes['POST /api/show'] = () => ({ details: details('qwen2') });
    server.routes['GET /api/ps'] = () => ({
      models: [
        { name: 'embedder:latest', context_length: 512, details: details('bert') },
        { name: 'tiny:latest', context_length: 6000, details: details('qwen2') },
      ],
    });
    expect(await windowOf(upstream, 'derived')).toBe(6000);
  });

  test.each([
    ['stop "x"\nnum_ctx      6000', 6000],
    ['num_ctx      999999', 32768],
    ['stop "x"', undefined],
  ])('where /api/ps has no window, the parameters %j give %s', async (parameters, expected) => {
    const { server, upstream } = await connected({ kind: 'ollama' });
    const model_info = { 'general.architecture': 'qwen2', 'qwen2.context_length': 32768 };
    server.routes['POST /api/show'] = () => ({ parameters, model_info });
    server.routes['GET /api/ps'] = () => ({ models: [{ name: 'tiny:latest' }] });
    expect(await windowOf(upstream)).toBe(expected);
  });
});

describe('asking again', () => {
  test('many chats share one lookup', async () => {
    stopClock();
    const { server, upstream } = await connected();
    await Promise.all([windowOf(upstream), windowOf(upstream)]);
    await windowOf(upstream, 'tiny', bearer('other'));
    expect(count(server, 'GET /props')).toBe(1);
  });

  test.each([
    ['ollama', 2048],
    ['llama.cpp', 8192],
  ])('an old window of %s is trusted only if a refusal would correct it', async (kind, next) => {
    stopClock();
    const { server, upstream } = await connected({ kind, window: 8192 });
    await windowOf(upstream);
    server.window = 2048;
    passTime(60);
    expect(await windowOf(upstream)).toBe(next);
    await until(async () => expect(await windowOf(upstream)).toBe(2048));
  });

  test('forgetWindow asks at once, and the last window outlasts an outage', async () => {
    const { server, upstream } = await connected({ window: 8192 });
    await windowOf(upstream);
    server.window = 5000;
    upstream.forgetWindow('tiny');
    expect(await windowOf(upstream)).toBe(5000);
    await server.stop();
    upstream.forgetWindow('tiny');
    expect(await windowOf(upstream)).toBe(5000);
  });

  test('a server that was starting is asked again within seconds', async () => {
    stopClock();
    const { server, upstream } = await connected();
    server.routes['GET /v1/models'] = (_, res) => sendJson(res, 503, { error: 'Loading model' });
    expect(await windowOf(upstream)).toBeUndefined();
    server.routes = {};
    passTime(2);
    expect(await windowOf(upstream)).toBe(4096);
  });

  test("one client's wrong key does not hide the window from another", async () => {
    stopClock();
    const { server, upstream } = await connected({ kind: 'unknown' });
    server.routes['GET /v1/models'] = ({ headers }, res) =>
      headers.authorization === 'Bearer right'
        ? { data: [{ id: 'tiny', max_model_len: 7000 }] }
        : sendJson(res, 401, {});
    expect(await windowOf(upstream, 'tiny', bearer('wrong'))).toBeUndefined();
    expect(await windowOf(upstream, 'tiny', bearer('right'))).toBe(7000);
  });

  test('a hanging server is waited for once', async () => {
    stopClock();
    const { server, upstream } = await connected();
    server.routes['GET /v1/models'] = () => undefined;
    expect(await windowOf(upstream)).toBeUndefined();
    server.routes = {};
    passTime(60);
    expect(await windowOf(upstream)).toBeUndefined();
    await until(async () => expect(await windowOf(upstream)).toBe(4096));
  });
});

describe('what is learned', () => {
  test('a limit holds for one key and model, and expires', async () => {
    stopClock();
    const { upstream } = await connected();
    const limitOf = async (model, key) => (await upstream.describe(model, bearer(key))).limit;
    upstream.learnLimit('tiny', bearer('free'), 3000);
    upstream.learnLimit('tiny', bearer('free'), 3500);
    expect(await limitOf('tiny', 'free')).toBe(3000);
    expect([await limitOf('tiny', 'paid'), await limitOf('big', 'free')]).toEqual([undefined, undefined]);
    passTime(601);
    expect(await limitOf('tiny', 'free')).toBeUndefined();
  });

  test('a refusal of tools holds for one model at one reasoning effort', async () => {
    const { upstream } = await connected({ tools: true });
    upstream.learnRefusesTools('tiny', 'high');
    const asked = [['tiny', 'high'], ['tiny', 'none'], ['tiny'], ['big', 'high']];
    expect(asked.map((pair) => upstream.refusesTools(...pair))).toEqual([true, false, false, false]);
  });
});

describe('warnings', () => {
  test.each([
    [4096, [expect.stringMatching(/4,096.*OLLAMA_CONTEXT_LENGTH/)]],
    [4097, []],
  ])('a window of %i', async (window, expected) => {
    const { upstream, warnings } = await connected({ kind: 'ollama', window });
    await windowOf(upstream);
    upstream.forgetWindow('tiny');
    await windowOf(upstream);
    expect(warnings).toEqual(expected);
  });

  test("the config's window wins, with a warning if the server serves less", async () => {
    const { upstream, warnings } = await connected({ window: 8192 }, { contextWindow: 16384 });
    expect(await upstream.describe('tiny', {})).toMatchObject({ window: 16384, served: 8192 });
    expect(warnings).toEqual([expect.stringMatching(/16,384.*8,192/)]);
  });
});
