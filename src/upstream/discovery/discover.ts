import { z } from 'zod';
import { ApiError } from '../../support/api-error.js';
import { smallest } from '../../support/numbers.js';
import type { Loading } from '../loading.js';
import type { Facts } from '../probe.js';
import { type ListedModel, LOADING_MS, lenient, type Probe, sameModel, tokens } from '../probe.js';
import type { ServerKind } from '../servers.js';
import { askLmStudio, isLmStudio } from './lm-studio.js';
import { anyLoaded, askOllama, isLoadedWith, isOllama } from './ollama.js';

const props = z.object({
  default_generation_settings: z.object({ n_ctx: tokens }),
  chat_template_caps: lenient(z.object({ supports_tools: z.boolean(), supports_tool_calls: z.boolean() })),
  modalities: lenient(z.object({ vision: z.boolean() })),
});

async function hasProps(probe: Probe): Promise<boolean> {
  return (await probe.ask('/props', props)) !== undefined;
}

/** A server that routes among models tells of `model` alone, and loads it first. */
async function askProps(probe: Probe, model: string | undefined): Promise<Facts> {
  const question = model ? { query: new URLSearchParams({ model }).toString(), timeoutMs: LOADING_MS } : {};
  const said = await probe.ask('/props', props, question);
  const caps = said?.chat_template_caps;
  return {
    served: said?.default_generation_settings.n_ctx,
    supportsTools: caps?.supports_tools && caps.supports_tool_calls,
    supportsImages: said?.modalities?.vision,
  };
}

export interface Finding extends Facts {
  readonly kind: ServerKind;
  readonly answered: boolean;
  /** False if the server withheld its list of models from this key. */
  readonly complete: boolean;
}

/** What the different servers add to an entry of `/models`. */
const entrySchema = z.object({
  parent: lenient(z.string()),
  meta: lenient(z.object({ n_ctx: tokens, n_params: tokens })),
  dmr: lenient(z.object({ context_window: tokens })),
  top_provider: lenient(z.object({ context_length: tokens })),
  max_model_len: tokens,
  context_length: tokens,
  context_window: tokens,
  max_input_tokens: tokens,
  supported_parameters: lenient(z.array(z.string())),
  architecture: lenient(z.object({ input_modalities: z.array(z.string()) })),
  status: lenient(z.object({ value: z.string() })),
});

const configured = z.array(z.object({ Model: z.string(), Config: z.object({ 'context-size': tokens }) }));

const WITHHELD = new Set([401, 403, 429]);

const OWNERS = new Map<unknown, ServerKind>([
  ['llamacpp', 'llama.cpp'],
  ['llama-swap', 'llama-swap'],
  ['koboldcpp', 'koboldcpp'],
  ['vllm', 'vllm'],
  ['docker', 'docker-model-runner'],
  ['openai-internal', 'openai'],
]);

function kindOfEntry(entry: ListedModel): ServerKind | undefined {
  if ('top_provider' in entry) return 'openrouter';
  if ('context_window' in entry && 'active' in entry) return 'groq';
  return OWNERS.get(entry.owned_by);
}

async function identify(probe: Probe, models: readonly ListedModel[]): Promise<ServerKind> {
  const told = probe.address.kind ?? models.map(kindOfEntry).find(Boolean);
  if (told) return told;
  // Before Ollama, whose routes other servers imitate.
  if (await hasProps(probe)) return 'llama.cpp';
  if (await isOllama(probe)) return 'ollama';
  return (await isLmStudio(probe)) ? 'lm-studio' : 'unknown';
}

function entryFor(models: readonly ListedModel[], model: string): z.output<typeof entrySchema> {
  // OpenRouter takes variants that it does not list, such as `:nitro`.
  const [listed] = [model, model.replace(/:\w+$/, '')].flatMap((name) =>
    models.filter(({ id }) => sameModel(id, name)),
  );
  return entrySchema.parse(listed ?? {});
}

async function askDocker(probe: Probe, models: readonly ListedModel[], model: string): Promise<Facts> {
  const short = (name: string): string => name.replace(/^(docker\.io\/)?(ai\/)?/, '');
  const overrides = (await probe.ask('/engines/_configure', configured)) ?? [];
  const override = overrides.find(({ Model }) => sameModel(short(Model), short(model)));
  const packaged = entryFor(
    models.map((entry) => ({ ...entry, id: short(entry.id) })),
    short(model),
  );
  return { served: override?.Config['context-size'] ?? packaged.dmr?.context_window };
}

function readListing(kind: ServerKind, models: readonly ListedModel[], model: string): Facts {
  const entry = entryFor(models, model);
  const { max_model_len, context_window, context_length, max_input_tokens, top_provider, meta, parent } = entry;
  // A LoRA adapter in vLLM has the window of the model that it adapts.
  const inherited = parent === undefined ? undefined : entryFor(models, parent).max_model_len;
  const told = [max_model_len, context_window, context_length, max_input_tokens, top_provider?.context_length];
  return {
    served: meta?.n_ctx ?? smallest(told) ?? inherited,
    parameters: meta?.n_params,
    supportsTools: entry.supported_parameters?.includes('tools') ?? (kind === 'openai' || kind === 'groq' || undefined),
    supportsImages: entry.architecture?.input_modalities.includes('image'),
  };
}

async function factsOf(
  kind: ServerKind,
  probe: Probe,
  models: ListedModel[],
  model: string,
  loading?: Loading,
): Promise<Facts> {
  const mayLoad = loading !== undefined;
  if (kind === 'ollama') return askOllama(probe, model, loading);
  if (kind === 'lm-studio') return askLmStudio(probe, model, mayLoad);
  if (kind === 'koboldcpp') return askProps(probe, undefined);
  if (kind === 'docker-model-runner') return askDocker(probe, models, model);
  const listed = readListing(kind, models, model);
  if (kind !== 'llama.cpp' && kind !== 'llama-swap') return listed;
  const told = await askProps(probe, mayLoad ? model : undefined);
  return {
    ...told,
    parameters: listed.parameters,
    served: told.served ?? listed.served,
    supportsImages: told.supportsImages ?? listed.supportsImages,
  };
}

/** For llama.cpp's router and llama-swap. A server with one model names no status. */
export async function isListedAsUnloaded(probe: Probe, model: string): Promise<boolean> {
  const { status } = entryFor(await probe.models().catch(() => []), model);
  return status !== undefined && status.value !== 'loaded';
}

/** What a server is, with the window of one of its models if it tells that without loading any. */
export interface Survey {
  readonly kind: ServerKind;
  readonly model: string | undefined;
  readonly window: number | undefined;
}

export async function survey(probe: Probe): Promise<Survey> {
  const models = await probe.models();
  const kind = await identify(probe, models);
  if (kind === 'ollama') return { kind, ...(await anyLoaded(probe)) };
  const model = models[0]?.id;
  return { kind, model, window: model ? (await factsOf(kind, probe, models, model)).served : undefined };
}

/**
 * Asks a server what it is and what it knows of a model. Throws an ApiError if it does not answer. It may load the
 * model only if `loading` says how, and may confirm the `last` finding.
 */
export async function discover(probe: Probe, model: string, loading?: Loading, last?: Finding): Promise<Finding> {
  if (last?.kind === 'ollama' && last.served && (await isLoadedWith(probe, model, last.served))) return last;
  let complete = true;
  const models = await probe.models().catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.code !== 'no_model_list') throw error;
    complete = !WITHHELD.has(error.status);
    return [];
  });
  const kind = await identify(probe, models);
  const facts = await factsOf(kind, probe, models, model, loading);
  return { ...facts, kind, answered: true, complete };
}
