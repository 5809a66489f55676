import { z } from 'zod';
import { smallest } from '../../support/numbers.js';
import { type Loading, runnerFields } from '../loading.js';
import { type Facts, LOADING_MS, lenient, NO_FACTS, type Probe, sameModel, tokens } from '../probe.js';

const details = lenient(z.object({ family: z.string(), parameter_size: z.string(), quantization_level: z.string() }));
const running = z.object({ models: z.array(z.object({ name: z.string(), context_length: tokens, details })) });
const cardSchema = z.object({
  details,
  parameters: lenient(z.string()),
  capabilities: lenient(z.array(z.string())),
  model_info: lenient(z.record(z.string(), z.unknown())),
  remote_host: lenient(z.string()),
});

type ModelCard = z.output<typeof cardSchema>;

function cardOf(probe: Probe, model: string): Promise<ModelCard | undefined> {
  return probe.ask('/api/show', cardSchema, { body: { model } });
}

export async function isOllama(probe: Probe): Promise<boolean> {
  return (await probe.ask('/api/ps', running)) !== undefined;
}

/** A model that is loaded now, and its window. */
export async function anyLoaded(probe: Probe): Promise<{ model: string | undefined; window: number | undefined }> {
  const [first] = (await probe.ask('/api/ps', running))?.models ?? [];
  return { model: first?.name, window: first?.context_length };
}

/** Whether the model is loaded with this window. That takes a moment, where `askOllama` has model files read. */
export async function isLoadedWith(probe: Probe, model: string, window: number): Promise<boolean> {
  const loaded = (await probe.ask('/api/ps', running))?.models ?? [];
  return loaded.some(({ name, context_length }) => sameModel(name, model) && context_length === window);
}

function trainedLength({ model_info: info = {} }: ModelCard): number | undefined {
  return tokens.parse(info[`${info['general.architecture']}.context_length`]);
}

/** The Modelfile's `num_ctx`, which Ollama caps at the trained length. */
function modelfileWindow(card: ModelCard): number | undefined {
  const asked = tokens.parse(Number(card.parameters?.match(/^num_ctx +(\d+)/m)?.[1]));
  return asked && smallest([asked, trainedLength(card)]);
}

/** The windows of the runners that may be the model's. Undefined if the server does not list them. */
export async function runnerWindows(probe: Probe, model: string): Promise<(number | undefined)[] | undefined> {
  const loaded = (await probe.ask('/api/ps', running))?.models;
  const named = loaded?.find(({ name }) => sameModel(name, model));
  if (named) return [named.context_length];
  if (!loaded?.length) return loaded && [];
  // Models with the same weights share one runner, listed under the name that came first.
  const own = JSON.stringify((await cardOf(probe, model))?.details);
  return loaded.filter((runner) => JSON.stringify(runner.details) === own).map((runner) => runner.context_length);
}

async function loadedWindow(probe: Probe, model: string, loading: Loading): Promise<number | undefined> {
  // Even if it is loaded: another client may have chosen its window, and the chat would load it again.
  const load = { body: { model, stream: false, ...runnerFields(loading) }, timeoutMs: LOADING_MS };
  if (!(await probe.ask('/api/generate', z.object({}), load))) return undefined;
  return smallest((await runnerWindows(probe, model)) ?? []);
}

/** It loads the model as `loading` says. Without that it loads none, and tells the largest window. */
export async function askOllama(probe: Probe, model: string, loading: Loading | undefined): Promise<Facts> {
  const card = await cardOf(probe, model);
  if (!card) return NO_FACTS;
  // A cloud model is never loaded here, and runs at its full length. A card that the cloud sent names no host.
  const isCloud = Boolean(card.remote_host) || /[:-]cloud$/i.test(model);
  const served =
    isCloud || !loading ? trainedLength(card) : ((await loadedWindow(probe, model, loading)) ?? modelfileWindow(card));
  const { capabilities, model_info } = card;
  return {
    served,
    isCloud,
    parameters: tokens.parse(model_info?.['general.parameter_count']),
    supportsTools: capabilities?.includes('tools'),
    supportsImages: capabilities?.includes('vision'),
  };
}
