// A model server for tests, on loopback. It imitates how each kind tells its window and meets a long prompt.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { Tiktoken } from 'js-tiktoken/lite';
import ranks from 'js-tiktoken/ranks/cl100k_base';
import { LRUCache } from 'lru-cache';
import { textOf } from './chats.js';
import { fragments } from './dialects/common.js';
import { DIALECTS } from './dialects/index.js';

const TRAINED = 131_072;
const IMAGE_TOKENS = 765;

let encoder: Tiktoken | undefined;
const counted = new Map();
/** A chat's messages come again with each of its requests. */
const wholeTexts = new LRUCache({ max: 2000, memoMethod: (text: string) => countText(text) });

/** js-tiktoken is slow on a long run of letters, so it gets a word at a time. Each digit is a token, as in Qwen. */
function countText(text) {
  encoder ??= new Tiktoken(ranks);
  let total = 0;
  for (const piece of text.match(/\d|[^\r\n\p{L}\p{N}]?\p{L}{1,24}| ?[^\s\p{L}\d]{1,24}\n{0,4}|\s{1,128}(?!\S)|\s/gu) ??
    []) {
    if (counted.size > 100_000) counted.clear();
    if (!counted.has(piece)) counted.set(piece, encoder.encode(piece, [], []).length);
    total += counted.get(piece);
  }
  return total;
}

/** A summary that names the most frequent long words of the request's record. */
function storyOf(prompt) {
  const words = prompt.replace(/^#.*?: |<\/record>.*|<record>/gms, '').match(/\p{Ll}{5,12}/gu) ?? [];
  const counts = new Map();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const frequent = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  return `STORY The two talked of ${frequent.slice(0, 10).join(' ')}.`;
}

/** Whether a request for a summary goes on from the chat's own prompt, and does not repeat its messages in a record. */
export const followsChat = ({ body }) => body.messages.some(({ role }) => role === 'assistant');

/** After a chat only JSON is taken for a summary, since plain text may be the chat's next reply. */
function summaryFor(record) {
  if (!followsChat(record)) return storyOf(record.text);
  const opening = /its part from "(.{1,30})/.exec(record.text)?.[1] ?? '';
  return JSON.stringify({ story: storyOf(record.text.slice(Math.max(0, record.text.indexOf(opening)))) });
}

function wordsOf(message) {
  const calls = (message.tool_calls ?? []).flatMap((call) => [call.function?.name, call.function?.arguments]);
  return [message.reasoning_content, textOf(message), ...calls].filter(Boolean).join('\n');
}

export function countPrompt({ messages, tools }) {
  let total = 3 + (tools ? countText(JSON.stringify(tools)) : 0);
  for (const message of messages) {
    const images = Array.isArray(message.content) ? message.content.filter((part) => part.image_url) : [];
    total += 5 + wholeTexts.memo(wordsOf(message)) + images.length * IMAGE_TOKENS;
  }
  return total;
}

function parses(json) {
  try {
    return JSON.parse(json) !== undefined;
  } catch {
    return false;
  }
}

/** The roles that may come after each. */
const FOLLOWERS = {
  start: ['system', 'user'],
  system: ['user'],
  user: ['assistant'],
  assistant: ['user', 'tool'],
  tool: ['tool', 'assistant'],
};

/** Why the strictest chat template would refuse this request, or undefined. */
export function shapeFault({ messages, tools = undefined }) {
  if (tools?.length === 0) return 'the list of tools is empty';
  let before = 'start';
  let open = [];
  for (const [index, message] of messages.entries()) {
    const role = message.role === 'developer' ? 'system' : message.role;
    const calls = message.tool_calls ?? [];
    if (!FOLLOWERS[before].includes(role)) return `message ${index}: ${role} may not follow ${before}`;
    if (!wordsOf(message).isWellFormed()) return `message ${index} holds a lone surrogate`;
    if (role === 'assistant' && !textOf(message) && calls.length === 0) return `message ${index} is empty`;
    if (calls.some((call) => !parses(call.function.arguments))) return `message ${index}: arguments are not JSON`;
    if (role === 'tool' && !open.includes(message.tool_call_id)) return `message ${index} is a result without a call`;
    if (role !== 'tool' && open.length > 0) return `message ${index} comes before the result of call ${open[0]}`;
    open = role === 'tool' ? open.toSpliced(open.indexOf(message.tool_call_id), 1) : calls.map((call) => call.id);
    before = role;
  }
  if (open.length > 0) return `call ${open[0]} has no result`;
  return messages.some(({ role }) => role === 'user') ? undefined : 'there is no user message';
}

export function sendJson(res, status, body, headers = {}) {
  res.writeHead(status, { 'content-type': 'application/json', ...headers });
  res.end(JSON.stringify(body));
}

const sse = (fields) =>
  `data: ${JSON.stringify({ id: 'chatcmpl-test', object: 'chat.completion.chunk', created: 1, model: 'tiny', ...fields })}\n\n`;

/** One event of a streamed reply. */
export const chunk = (delta, finish = null) => sse({ choices: [{ index: 0, delta, finish_reason: finish }] });

function answer(res, { body, tokens, dialect }, { finish = undefined, ...message }) {
  const reason = finish ?? (message.tool_calls ? 'tool_calls' : 'stop');
  const written = countText(wordsOf(message));
  if (dialect.reply) {
    res.writeHead(200, {
      'content-type': body.stream ? (dialect.streamType ?? 'text/event-stream') : 'application/json',
    });
    for (const piece of dialect.reply({ ...message, finish }, { stream: body.stream, prompt: tokens, written }))
      res.write(piece);
    return res.end();
  }
  const usage = { prompt_tokens: tokens, completion_tokens: written, total_tokens: tokens + written };
  if (!body.stream) {
    const choices = [{ index: 0, message: { role: 'assistant', content: null, ...message }, finish_reason: reason }];
    const head = { id: 'chatcmpl-test', object: 'chat.completion', created: 1, model: 'tiny' };
    return sendJson(res, 200, { ...head, choices, usage });
  }
  const { content, tool_calls: calls = [], ...others } = message;
  const deltas = [
    { role: 'assistant', ...others },
    ...fragments(content).map((piece) => ({ content: piece })),
    ...calls.flatMap((call, index) => [
      { tool_calls: [{ ...call, index, function: { ...call.function, arguments: '' } }] },
      ...fragments(call.function.arguments).map((piece) => ({
        tool_calls: [{ index, function: { arguments: piece } }],
      })),
    ]),
  ];
  res.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const delta of deltas) res.write(chunk(delta));
  res.write(chunk({}, reason));
  if (body.stream_options?.include_usage) res.write(sse({ choices: [], usage }));
  res.end('data: [DONE]\n\n');
}

/** The routes by which each kind tells about its model. */
function discoveryRoutes({ kind, model, window, tools, loaded, parameters }) {
  const list = (entry, ...more) => ({
    'GET /v1/models': { object: 'list', data: [{ id: model, object: 'model', ...entry }, ...more] },
  });
  const tagged = { name: `${model}:latest`, model: `${model}:latest` };
  return {
    'llama.cpp': {
      ...list({ owned_by: 'llamacpp', meta: { n_ctx: window, n_ctx_train: TRAINED, n_params: parameters } }),
      'GET /props': {
        default_generation_settings: { n_ctx: window },
        chat_template_caps: { supports_tools: tools, supports_tool_calls: tools },
      },
    },
    ollama: {
      ...list({ id: tagged.name, owned_by: 'library' }),
      'GET /api/version': { version: '0.24.0' },
      'GET /api/tags': { models: [tagged] },
      'GET /api/ps': { models: loaded ? [{ ...tagged, context_length: window }] : [] },
      'POST /api/generate': { model, done: true, done_reason: 'load' },
      'POST /api/show': {
        capabilities: tools ? ['completion', 'tools'] : ['completion'],
        model_info: {
          'general.architecture': 'qwen2',
          'qwen2.context_length': TRAINED,
          'general.parameter_count': parameters,
        },
      },
    },
    'lm-studio': {
      ...list({ owned_by: 'organization_owner' }),
      'GET /api/v1/models': {
        models: [
          {
            key: model,
            params_string: parameters && (parameters < 1e9 ? `${parameters / 1e6}M` : `${parameters / 1e9}B`),
            max_context_length: TRAINED,
            loaded_instances: [{ id: model, config: { context_length: window } }],
            capabilities: { trained_for_tool_use: tools },
          },
        ],
      },
    },
    vllm: list({ owned_by: 'vllm', max_model_len: window }),
    'docker-model-runner': {
      ...list({ owned_by: 'docker', dmr: { context_window: TRAINED } }),
      'GET /engines/_configure': [{ Model: model, Config: { 'context-size': window } }],
    },
    openrouter: list({
      context_length: TRAINED,
      top_provider: { context_length: window },
      supported_parameters: tools ? ['tools'] : [],
    }),
    groq: list({ active: true, context_window: window }),
    openai: list({ owned_by: 'system' }, { id: 'whisper-1', object: 'model', owned_by: 'openai-internal' }),
    unknown: list({ owned_by: 'system' }),
  }[kind];
}

/** How each kind words its refusal of a prompt that is too long, or undefined if it takes this one. */
function overflowMessage({ kind, window }, { body, tokens }) {
  const reply = body.max_completion_tokens ?? body.max_tokens ?? 0;
  const total = tokens + reply;
  const opening = `maximum context length is ${window} tokens. However,`;
  const llama = `request (${tokens} tokens) exceeds the available context size (${window} tokens), try increasing it`;
  const [refuses, message] = {
    ollama: [false],
    'llama.cpp': [tokens >= window, llama],
    'docker-model-runner': [tokens >= window, llama],
    'lm-studio': [tokens >= window, `Cannot truncate prompt with n_keep (${tokens}) >= n_ctx (${window})`],
    vllm: [total > window, `This model's ${opening} your prompt contains at least ${window + 1} input tokens.`],
    openrouter: [total > window, `This endpoint's ${opening} you requested about ${total} tokens.`],
    groq: [total > window, 'Please reduce the length of the messages or completion.'],
    openai: [total > window, `This model's ${opening} your messages resulted in ${tokens} tokens.`],
    unknown: [
      total > window,
      `This model's ${opening} you requested ${total} tokens (${tokens} in the messages, ${reply} in the completion).`,
    ],
  }[kind];
  return refuses ? message : undefined;
}

/** Texts that share words get vectors that point the same way. */
function wordVector(text) {
  const vector = new Array(64).fill(0);
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? []) {
    vector[[...word].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 9973, 0) % vector.length]++;
  }
  return vector;
}

export async function startModelServer(options = {}) {
  const { kind = 'llama.cpp', window = 4096, tools = false, strict = true, model = 'tiny', port = 0 } = options;
  const self = {
    url: '',
    kind,
    parameters: options.parameters,
    model,
    window,
    tools,
    loaded: false,
    /** What it took, as `{ raw, body, headers, tokens, text }`, with `body` as Chat Completions. A refused chat is in `faults` alone. */
    chats: [],
    summaries: [],
    warmings: [],
    embeddings: [],
    /** Why each request was refused or cut. */
    faults: [],
    /** Every request, as `{ route, url, headers, raw }`. */
    requests: [],
    inFlight: 0,
    /** Handlers `(request, res)` by route, such as 'GET /api/ps', that go before the usual ones and may return JSON. */
    routes: {},
    /** Each returns an assistant message, with `finish` if it likes, or nothing once it has dealt with `res`. */
    onChat: (_record, _res) => ({ content: 'Noted.' }),
    onSummary: (record, _res) => ({ content: summaryFor(record) }),
    onWarm: (_record, _res) => ({ content: '.', finish: 'length' }),
    /** Returns a vector for each input, or nothing once it has dealt with `res`. */
    onEmbed: (record, _res) => [record.body.input].flat().map(wordVector),
    async stop() {
      if (!server.listening) return;
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };

  async function chat({ raw, headers, route }, res) {
    const dialect = DIALECTS.find((one) => route === `POST ${one.route}`);
    let body: ReturnType<typeof dialect.read>;
    try {
      body = dialect.read(JSON.parse(raw));
    } catch ({ message }) {
      self.faults.push(message);
      return sendJson(res, 400, { error: { message, type: 'invalid_request_error' } });
    }
    const record = {
      raw,
      body,
      headers,
      dialect,
      tokens: countPrompt(body),
      text: body.messages.map(wordsOf).join('\n'),
    };
    self.loaded = true;
    self.inFlight++;
    res.once('close', () => self.inFlight--);
    const refusal = (strict && shapeFault(body)) || overflowMessage(self, record);
    if (refusal) {
      self.faults.push(refusal);
      return sendJson(res, 400, { error: { message: refusal, type: 'invalid_request_error' } });
    }
    if (record.tokens > (body.options?.num_ctx ?? self.window)) {
      self.faults.push(`cut a prompt of ${record.tokens} tokens silently`);
      record.tokens = Math.floor(self.window / 2);
    }
    const tasks = { summary: ['summaries', 'onSummary'], warm: ['warmings', 'onWarm'] };
    const [list, handler] = tasks[headers['x-pleat-task']] ?? ['chats', 'onChat'];
    self[list].push(record);
    const message = await self[handler](record, res);
    if (message && !res.headersSent && !res.destroyed) answer(res, record, message);
  }

  async function embed({ raw, headers }, res) {
    const body = JSON.parse(raw);
    const text = [body.input].flat().join('\n');
    const record = { raw, body, headers, tokens: countText(text), text };
    self.embeddings.push(record);
    const vectors = await self.onEmbed(record, res);
    if (!Array.isArray(vectors)) return undefined;
    return { object: 'list', data: vectors.map((embedding, index) => ({ object: 'embedding', index, embedding })) };
  }

  function describe({ route }, res) {
    if (route === 'POST /api/generate') self.loaded = true;
    const said = discoveryRoutes(self)[route];
    if (!said) res.writeHead(404).end('404 page not found');
    return said;
  }

  const server = createServer({ keepAliveTimeout: 120_000 }, async (req, res) => {
    const raw = await readText(req).catch(() => undefined);
    if (raw === undefined) return;
    const request = { route: `${req.method} ${req.url.split('?')[0]}`, url: req.url, headers: req.headers, raw };
    self.requests.push(request);
    const handlers = {
      ...Object.fromEntries(DIALECTS.map(({ route }) => [`POST ${route}`, chat])),
      'POST /v1/embeddings': embed,
      ...self.routes,
    };
    const json = await (handlers[request.route] ?? describe)(request, res);
    if (json && !res.headersSent && !res.destroyed) sendJson(res, 200, json);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  self.url = `http://127.0.0.1:${server.address().port}/v1`;
  return self;
}
