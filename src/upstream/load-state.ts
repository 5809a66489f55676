/** Whether a request would find its model loaded as it needs it. Asking loads nothing. */

import type { Slot } from '../support/cache.js';
import { isListedAsUnloaded } from './discovery/discover.js';
import { isUnloadedInLmStudio } from './discovery/lm-studio.js';
import { runnerWindows } from './discovery/ollama.js';
import type { ClientHeaders } from './headers.js';
import { type Loading, runnerFields } from './loading.js';
import { Probe, plainName } from './probe.js';
import type { ModelInfo, Upstream } from './upstream.js';

/** A model as the requests of one chat use it. */
export interface ModelUse
  extends Loading,
    Pick<ModelInfo, 'kind'>,
    Partial<Pick<ModelInfo, 'loadedWindow' | 'isCloud' | 'parameters'>> {
  readonly upstream: Upstream;
  readonly model: string;
  /** The client's key, if this is the client's upstream. It lives in memory only. */
  readonly headers: ClientHeaders;
}

/** `different`: it is loaded, but the request would have it loaded again. */
export type LoadState = 'ready' | 'different' | 'unloaded';

/** How the latest chat had a model loaded. Of all its options, Ollama tells only the window. */
interface Runner {
  readonly fields: string;
  /** As Ollama named them just then, since it may not grant the very window that was asked for. */
  readonly windows: Promise<readonly (number | undefined)[] | undefined> | undefined;
}

const RUNNER: Slot<Runner> = {};

const ownerOf = ({ upstream, model }: Omit<ModelUse, 'kind'>): string => upstream.cacheOwner(plainName(model));
const fieldsOf = (use: Loading): string => JSON.stringify(runnerFields(use));

/** For a chat that Ollama has begun to answer. */
export function noteLoaded(use: ModelUse): void {
  const { upstream, model, headers, isCloud, askedWindow } = use;
  if (isCloud) return;
  const windows = askedWindow ? runnerWindows(new Probe(upstream, headers), model).catch(() => undefined) : undefined;
  upstream.cache.set(RUNNER, ownerOf(use), { fields: fieldsOf(use), windows });
}

async function stateInOllama(probe: Probe, use: ModelUse): Promise<LoadState> {
  const { upstream, model, loadedWindow } = use;
  const windows = await runnerWindows(probe, model);
  if (windows?.length === 0) {
    upstream.cache.set(RUNNER, ownerOf(use), undefined);
    return 'unloaded';
  }
  const latest = upstream.cache.get(RUNNER, ownerOf(use));
  if (latest && latest.fields !== fieldsOf(use)) return 'different';
  const expected = [loadedWindow, ...((await latest?.windows) ?? [])];
  return loadedWindow && windows?.every((window) => window && !expected.includes(window)) ? 'different' : 'ready';
}

/** Whether a chat has the model loaded in another way. Unlike `loadStateOf`, it needs no discovery, which loads a model. */
export async function isHeldByChat(use: Omit<ModelUse, 'kind'>): Promise<boolean> {
  const isNoted = use.upstream.cache.get(RUNNER, ownerOf(use)) !== undefined;
  return isNoted && (await loadStateOf({ ...use, kind: 'ollama' })) === 'different';
}

/** A server that does not say is taken to be ready. */
export async function loadStateOf(use: ModelUse): Promise<LoadState> {
  const { upstream, model, headers, kind, isCloud } = use;
  const probe = new Probe(upstream, headers);
  if (kind === 'ollama' && !isCloud) return stateInOllama(probe, use);
  const isUnloaded =
    (kind === 'lm-studio' && (await isUnloadedInLmStudio(probe, model))) ||
    ((kind === 'llama.cpp' || kind === 'llama-swap') && (await isListedAsUnloaded(probe, model)));
  return isUnloaded ? 'unloaded' : 'ready';
}
