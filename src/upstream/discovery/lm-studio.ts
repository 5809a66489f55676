import { z } from 'zod';
import { smallest } from '../../support/numbers.js';
import { type Facts, LOADING_MS, lenient, NO_FACTS, type Probe, sameModel, tokens } from '../probe.js';

type Entry = Facts & { readonly id: string; readonly isLoaded: boolean };

const since04 = z.object({
  models: z.array(
    z.object({
      key: z.string(),
      params_string: lenient(z.string()),
      loaded_instances: z.array(z.object({ id: z.string(), config: z.object({ context_length: tokens }) })),
      capabilities: lenient(z.object({ trained_for_tool_use: z.boolean(), vision: lenient(z.boolean()) })),
    }),
  ),
});

const since03 = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      state: z.string(),
      type: lenient(z.string()),
      loaded_context_length: tokens,
      capabilities: lenient(z.array(z.string())),
    }),
  ),
});

/** Such as "360M" or "26B-A4B". */
function parametersIn(size = ''): number | undefined {
  const [, count, unit] = /^([\d.]+)([MB])/.exec(size) ?? [];
  return Number(count) * (unit === 'M' ? 1e6 : 1e9) || undefined;
}

/** Every name that a request may use: a model's key, or the id of one of its loaded instances. */
async function entriesOf(probe: Probe): Promise<Entry[] | undefined> {
  const current = await probe.ask('/api/v1/models', since04);
  if (current) {
    return current.models.flatMap(({ key, params_string, loaded_instances, capabilities }) => {
      const facts = {
        parameters: parametersIn(params_string),
        supportsTools: capabilities?.trained_for_tool_use,
        supportsImages: capabilities?.vision,
      };
      const instances = loaded_instances.map(({ id, config }) => ({
        id,
        isLoaded: true,
        served: config.context_length,
        ...facts,
      }));
      const served = smallest(instances.map((instance) => instance.served));
      return [...instances, { id: key, isLoaded: instances.length > 0, served, ...facts }];
    });
  }
  return (await probe.ask('/api/v0/models', since03))?.data.map(
    ({ id, state, type, loaded_context_length, capabilities }) => ({
      id,
      isLoaded: state === 'loaded',
      served: loaded_context_length,
      supportsTools: capabilities?.includes('tool_use'),
      supportsImages: type === undefined ? undefined : type === 'vlm',
    }),
  );
}

export async function isLmStudio(probe: Probe): Promise<boolean> {
  return (await entriesOf(probe)) !== undefined;
}

export async function isUnloadedInLmStudio(probe: Probe, model: string): Promise<boolean> {
  const named = (await entriesOf(probe))?.find(({ id }) => sameModel(id, model));
  return named?.isLoaded === false;
}

export async function askLmStudio(probe: Probe, model: string, mayLoad: boolean): Promise<Facts> {
  const entries = (await entriesOf(probe)) ?? [];
  const named = entries.find(({ id }) => sameModel(id, model));
  if (mayLoad && named && !named.isLoaded) {
    // Unlike the route for loading, a chat obeys the settings for loading on demand and for unloading again.
    const body = { model, messages: [{ role: 'user', content: 'Hi' }], max_tokens: 1 };
    await probe.ask('/v1/chat/completions', z.unknown(), { body, timeoutMs: LOADING_MS });
    return askLmStudio(probe, model, false);
  }
  // A name that it does not know is answered, if at all, by a model that is loaded.
  return named ?? { ...NO_FACTS, served: smallest(entries.map(({ served }) => served)) };
}
