import { z } from 'zod';
import { ApiError } from '../../openai/errors.js';
import { sameModel } from '../model-name.js';
import { type ListedModel, lenient, type Probe, tokens } from '../probe.js';
import type { ServerKind } from '../servers.js';
import { type Facts, smallest } from './facts.js';
import { askLmStudio, isLmStudio } from './lm-studio.js';
import { anyLoaded, askOllama, isLoadedWith, isOllama } from './ollama.js';

export interface Finding extends Facts {
  readonly kind: ServerKind;
  /** False if the server withheld its list of models from this key. */
  readonly complete: boolean;
}

/** What the different servers add to an entry of `/models`. */
const entrySchema = z.object({
  parent: lenient(z.string()),
  meta: lenient(z.object({ n_ctx: tokens })),
  dmr: lenient(z.object({ context_window: tokens })),
  top_provider: lenient(z.object({ context_length: tokens })),
  max_model_len: tokens,
  context_length: tokens,
  context_window: tokens,
  supported_parameters: lenient(z.array(z.string())),
});

const props = z.object({
  default_generation_settings: z.object({ n_ctx: tokens }),
  chat_template_caps: lenient(z.object({ supports_tools: z.boolean(), supports_tool_calls: z.boolean() })),
});

const configured = z.array(z.object({ Model: z.string(), Config: z.object({ 'context-size': tokens }) }));

const WITHHELD = new Set([401, 403, 429]);

const OWNERS = new Map<unknown, ServerKind>([
  ['llamacpp', 'llama.cpp'],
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
  if (await isOllama(probe)) return 'ollama';
  if (await isLmStudio(probe)) return 'lm-studio';
  return (await probe.ask('/props', props)) ? 'llama.cpp' : 'unknown';
}

function entryFor(models: readonly ListedModel[], model: string): z.output<typeof entrySchema> {
  // OpenRouter takes variants that it does not list, such as `:nitro`.
  const [listed] = [model, model.replace(/:\w+$/, '')].flatMap((name) =>
    models.filter(({ id }) => sameModel(id, name)),
  );
  return entrySchema.parse(listed ?? {});
}

async function askLlama(probe: Probe, models: readonly ListedModel[], model: string): Promise<Facts> {
  // The name matters only to a llama-server that routes among several models.
  const said = await probe.ask('/props', props, { query: new URLSearchParams({ model }).toString() });
  const caps = said?.chat_template_caps;
  return {
    served: said?.default_generation_settings.n_ctx ?? entryFor(models, model).meta?.n_ctx,
    supportsTools: Boolean(caps?.supports_tools && caps.supports_tool_calls),
  };
}

async function askDocker(probe: Probe, models: readonly ListedModel[], model: string): Promise<Facts> {
  const short = (name: string): string => name.replace(/^(docker\.io\/)?(ai\/)?/, '');
  const overrides = (await probe.ask('/engines/_configure', configured)) ?? [];
  const override = overrides.find(({ Model }) => sameModel(short(Model), short(model)));
  const packaged = entryFor(
    models.map((entry) => ({ ...entry, id: short(entry.id) })),
    short(model),
  );
  return { served: override?.Config['context-size'] ?? packaged.dmr?.context_window, supportsTools: false };
}

function readListing(kind: ServerKind, models: readonly ListedModel[], model: string): Facts {
  const entry = entryFor(models, model);
  const { max_model_len, context_window, context_length, top_provider, parent } = entry;
  // A LoRA adapter in vLLM has the window of the model that it adapts.
  const inherited = parent === undefined ? undefined : entryFor(models, parent).max_model_len;
  return {
    served: smallest([max_model_len, context_window, context_length, top_provider?.context_length]) ?? inherited,
    supportsTools: entry.supported_parameters?.includes('tools') ?? (kind === 'openai' || kind === 'groq'),
  };
}

function factsOf(kind: ServerKind, probe: Probe, models: ListedModel[], model: string): Promise<Facts> | Facts {
  if (kind === 'ollama') return askOllama(probe, model);
  if (kind === 'lm-studio') return askLmStudio(probe, model);
  if (kind === 'llama.cpp') return askLlama(probe, models, model);
  if (kind === 'docker-model-runner') return askDocker(probe, models, model);
  return readListing(kind, models, model);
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

/** Asks a server what it is and what it knows of a model. Throws an ApiError if it does not answer. */
export async function discover(probe: Probe, model: string, last?: Finding): Promise<Finding> {
  if (last?.kind === 'ollama' && last.served && (await isLoadedWith(probe, model, last.served))) return last;
  let complete = true;
  const models = await probe.models().catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.code !== 'no_model_list') throw error;
    complete = !WITHHELD.has(error.status);
    return [];
  });
  const kind = await identify(probe, models);
  const { served, supportsTools } = await factsOf(kind, probe, models, model);
  return { kind, served, supportsTools, complete };
}
