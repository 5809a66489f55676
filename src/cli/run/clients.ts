/** What each known client needs in order to talk to Pleat, given as variables and arguments of one process. */

import { join, parse } from 'node:path';

export interface Target {
  /** Pleat's address, without `/v1`. */
  readonly origin: string;
  /** Undefined where the client's own login must stay in use. */
  readonly key: string | undefined;
  readonly model: string | undefined;
  /** A folder that is deleted when the client ends. */
  readonly folder: string;
}

type Variables = Readonly<Record<string, string | undefined>>;

export interface Launch {
  readonly env?: Variables;
  /** They go before the user's, which therefore win. */
  readonly args?: readonly string[];
  /** Texts by their name in the target's folder. */
  readonly files?: Readonly<Record<string, string>>;
}

/** A client that believes in such a window leaves the history to Pleat. */
const LARGE_WINDOW = 1_000_000;

function claude({ model, key }: Target, given: Variables): Launch {
  const tiers = ['OPUS', 'SONNET', 'HAIKU'].map((tier) => [`ANTHROPIC_DEFAULT_${tier}_MODEL`, model]);
  return {
    env: {
      ...Object.fromEntries(tiers),
      ANTHROPIC_MODEL: model,
      // A key would have to be approved in a dialog, and a token need not.
      ...(key && { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: given.ANTHROPIC_AUTH_TOKEN || key }),
      DISABLE_AUTO_COMPACT: '1',
      // That line opens the system prompt and differs between chats, so a local server could share no cache.
      ...(key && { CLAUDE_CODE_ATTRIBUTION_HEADER: '0' }),
    },
  };
}

function codex({ origin, model }: Target): Launch {
  const settings = {
    model_provider: 'pleat',
    'model_providers.pleat.name': 'Pleat',
    'model_providers.pleat.base_url': `${origin}/v1`,
    'model_providers.pleat.env_key': 'OPENAI_API_KEY',
    ...(model && { model }),
  };
  return { args: Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${JSON.stringify(value)}`]) };
}

function opencode({ origin, model }: Target): Launch {
  const options = { baseURL: `${origin}/v1`, apiKey: '{env:OPENAI_API_KEY}' };
  const provider = {
    pleat: { npm: '@ai-sdk/openai-compatible', name: 'Pleat', options, models: { [model ?? '']: {} } },
  };
  const config = { provider, model: `pleat/${model}`, compaction: { auto: false, prune: false } };
  return { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) } };
}

function qwen({ model, folder }: Target): Launch {
  const settings = { model: { generationConfig: { contextWindowSize: LARGE_WINDOW } } };
  return {
    env: { OPENAI_MODEL: model, QWEN_CODE_SYSTEM_DEFAULTS_PATH: join(folder, 'qwen.json') },
    args: ['--auth-type', 'openai'],
    files: { 'qwen.json': JSON.stringify(settings) },
  };
}

function pi({ origin, model = '', folder }: Target): Launch {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const models = [
    { id: model, name: model, reasoning: false, input: ['text'], cost, contextWindow: LARGE_WINDOW, maxTokens: 16_384 },
  ];
  const provider = { baseUrl: `${origin}/v1`, api: 'openai-completions', apiKey: 'OPENAI_API_KEY', models };
  return {
    args: ['--extension', join(folder, 'pleat.js'), '--provider', 'pleat', '--model', model],
    files: { 'pleat.js': `export default (pi) => pi.registerProvider('pleat', ${JSON.stringify(provider)});` },
  };
}

function aider({ model }: Target): Launch {
  return { env: { AIDER_MODEL: model && `openai/${model}`, AIDER_MAX_CHAT_HISTORY_TOKENS: `${LARGE_WINDOW}` } };
}

const CLIENTS = new Map(Object.entries({ claude, codex, opencode, qwen, pi, aider }));
/** These know no model of a provider that is new to them. */
const NEEDS_MODEL = new Set(['opencode', 'pi']);

/** Any program gets the base URLs that SDKs read, and a known client gets its own settings too. */
export function launchOf(program: string, target: Target, given: Variables): Required<Launch> {
  const { origin, key, model } = target;
  const name = parse(program).name.toLowerCase();
  if (!model && NEEDS_MODEL.has(name))
    throw new Error(`${name} needs a model. Name it: pleat run --model NAME -- ${name}`);
  const { env, args = [], files = {} } = CLIENTS.get(name)?.(target, given) ?? {};
  const urls = {
    OPENAI_BASE_URL: `${origin}/v1`,
    OPENAI_API_BASE: `${origin}/v1`,
    ANTHROPIC_BASE_URL: origin,
    OLLAMA_HOST: origin,
    OLLAMA_API_BASE: origin,
  };
  const changes = Object.entries({ ...urls, OPENAI_API_KEY: key, ANTHROPIC_API_KEY: key, ...env });
  return { env: { ...given, ...Object.fromEntries(changes.filter(([, value]) => value !== undefined)) }, args, files };
}
