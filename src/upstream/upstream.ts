import { readFileSync } from 'node:fs';
import type { Logger } from 'pino';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Settings, UpstreamSettings } from '../config/schema.js';
import { windowSchema } from '../config/schema.js';
import { ApiError } from '../support/api-error.js';
import type { Cache, Slot } from '../support/cache.js';
import { shortHash } from '../support/hash.js';
import { grouped } from '../support/numbers.js';
import { matchesPattern } from '../support/pattern.js';
import type { UpstreamResponse } from './connection.js';
import { Connection, type Outgoing } from './connection.js';
import { discover, type Finding, type Survey, survey } from './discovery/discover.js';
import { expireFinding, findingFor } from './discovery/findings.js';
import { type ClientHeaders, keysOf } from './headers.js';
import type { Loading } from './loading.js';
import { type ListedModel, Probe, plainName } from './probe.js';
import { pathOn, readAddress } from './routes.js';
import { ROOMY_WINDOW, SERVERS, type ServerKind } from './servers.js';

const HOSTED_FILE = new URL('../../config/models.yaml', import.meta.url);
const HOSTED_WINDOWS = Object.entries(
  z.record(z.string(), windowSchema).parse(parse(readFileSync(HOSTED_FILE, 'utf8'))),
);

/** The window of a hosted model, by its name less any `vendor/` before it. */
function hostedWindow(model: string): number | undefined {
  const name = model.slice(model.lastIndexOf('/') + 1);
  return HOSTED_WINDOWS.find(([pattern]) => matchesPattern(pattern, name))?.[1];
}

export interface ModelInfo {
  readonly kind: ServerKind;
  /** From the config, else the server, else the table of hosted models. */
  readonly window: number | undefined;
  /** What the server itself said. */
  readonly served: number | undefined;
  /** What the request will have the model loaded with. */
  readonly loadedWindow: number | undefined;
  /** A limit learned lately for this account. */
  readonly limit: number | undefined;
  /** These two are undefined if the server does not say. */
  readonly supportsTools: boolean | undefined;
  readonly parameters: number | undefined;
  /** A local server hands this model's requests on to a paid one. */
  readonly isCloud: boolean;
}

type PostOptions = Pick<Outgoing, 'headers' | 'signal' | 'query' | 'keyHeader'>;

export interface UpstreamOptions {
  readonly settings: Settings;
  readonly log: Logger;
  readonly cache: Cache;
  /** To send with, in place of Pleat's own connections. */
  readonly fetch?: typeof fetch | undefined;
}

const NAMES_FRESH_MS = 10_000;
const SMALL_WINDOW = 4096;
const LEARNED_LIMIT: Slot<number> = { lifeMs: 10 * 60_000 };
const REFUSES_TOOLS: Slot<true> = { lifeMs: 60 * 60_000 };
const WARNED: Slot<true> = {};

/** One model server: requests to it, and what Pleat has found out about its models. */
export class Upstream extends Connection {
  readonly name: string;
  readonly profile: string | null;
  /** The patterns of model names that the config sends here. */
  readonly models: readonly string[];
  readonly cache: Cache;
  readonly #window: number | undefined;
  readonly #log: Logger;
  /** Each listed name by its plain form. They outlast an outage, so that a chat fails here and goes nowhere else. */
  #names = new Map<string, string>();
  #namesRefreshed: Promise<void> = Promise.resolve();
  #namesFreshUntil = 0;

  constructor(own: UpstreamSettings, { settings, log, cache, fetch }: UpstreamOptions) {
    super(readAddress(own.url), own.key, settings.upstreamTimeoutMs, fetch);
    this.cache = cache;
    this.name = own.name;
    this.profile = own.profile;
    this.models = own.models;
    this.#window = own.window ?? settings.contextWindow ?? undefined;
    this.#log = log;
  }

  /** Names, in the cache, what is known of a model on this server. */
  cacheOwner(...names: readonly string[]): string {
    return shortHash(JSON.stringify([this.name, this.url, names]));
  }

  /** `route` is as Pleat itself would serve it, such as `/v1/embeddings`. */
  post(route: string, body: string | Buffer, options: PostOptions): Promise<UpstreamResponse> {
    const headers = { ...options.headers, 'content-type': 'application/json' };
    return this.send({ ...options, method: 'POST', path: pathOn(this.address, route), headers, body, withKey: true });
  }

  listModels(headers: ClientHeaders): Promise<ListedModel[]> {
    return new Probe(this, headers).models();
  }

  listedAs(model: string): string | undefined {
    return this.#names.get(plainName(model));
  }

  /** Asks the server unless it was asked lately. Never rejects. */
  refreshNames(): Promise<void> {
    if (Date.now() < this.#namesFreshUntil) return this.#namesRefreshed;
    this.#namesFreshUntil = Date.now() + NAMES_FRESH_MS;
    this.#namesRefreshed = this.listModels({}).then(
      (models) => {
        this.#names = new Map(models.map(({ id }) => [plainName(id), id]));
      },
      () => undefined,
    );
    return this.#namesRefreshed;
  }

  /** Throws unless the server answers. One that wants a client's key has answered. */
  async reach(): Promise<void> {
    await this.listModels({}).catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.code !== 'no_model_list') throw error;
    });
  }

  /** Loads no model. Throws if the server lists none to a request without a client's key. */
  async survey(): Promise<Survey> {
    const found = await survey(new Probe(this, {}));
    return this.#window ? { ...found, model: undefined, window: this.#window } : found;
  }

  /** Loads no model. Undefined if the server does not say. */
  async supportsImages(model: string): Promise<boolean | undefined> {
    return (await discover(new Probe(this, {}), model)).supportsImages;
  }

  /**
   * Never throws. A local server may have to load the model to tell its window, which may take minutes. It is then
   * loaded as the request will need it, and not at all if the request chooses the window itself.
   */
  async describe(model: string, headers: ClientHeaders, loading: Loading = {}): Promise<ModelInfo> {
    const asked = loading.askedWindow;
    const account = this.#accountOf(headers);
    const lookUp = (last?: Finding): Promise<Finding> =>
      asked ? discover(new Probe(this, headers), model) : this.#lookUp(model, headers, loading, last);
    const owner = asked ? this.cacheOwner(model, 'unloaded') : this.cacheOwner(model);
    const finding = await findingFor(this.cache, owner, this.address.kind, account, lookUp);
    const { kind, served, supportsTools, parameters, isCloud = false } = finding;
    const usual = this.#window ?? served ?? (this.#isHosted(finding) ? hostedWindow(model) : undefined);
    const chosen = asked && Math.min(asked, served ?? asked);
    const limit = this.limitOf(model, headers);
    return {
      kind,
      window: chosen ?? usual,
      served,
      loadedWindow: chosen ?? served,
      limit,
      supportsTools,
      parameters,
      isCloud,
    };
  }

  limitOf(model: string, headers: ClientHeaders): number | undefined {
    return this.cache.get(LEARNED_LIMIT, this.cacheOwner(model, this.#accountOf(headers)));
  }

  /** A refusal may name the account's limit and not the model's, so it holds for this key alone. */
  learnLimit(model: string, headers: ClientHeaders, tokens: number): void {
    const owner = this.cacheOwner(model, this.#accountOf(headers));
    const known = this.cache.get(LEARNED_LIMIT, owner) ?? Number.POSITIVE_INFINITY;
    if (tokens <= known) this.cache.set(LEARNED_LIMIT, owner, tokens);
    if (tokens < known) {
      const warning = `The upstream refused a prompt, so the window is at most ${grouped(tokens)} tokens for 10 minutes`;
      this.#log.warn({ upstream: this.name, model }, warning);
    }
  }

  forgetWindow(model: string): void {
    expireFinding(this.cache, this.cacheOwner(model));
  }

  learnRefusesTools(model: string, effort = ''): void {
    this.cache.set(REFUSES_TOOLS, this.cacheOwner(model, effort), true);
  }

  refusesTools(model: string, effort = ''): boolean {
    return this.cache.get(REFUSES_TOOLS, this.cacheOwner(model, effort)) === true;
  }

  #accountOf(headers: ClientHeaders): string {
    return shortHash(this.holdsKey ? '' : keysOf(headers).join('\n'));
  }

  /** A server that has not answered may yet turn out to be a local one. */
  #isHosted({ kind, answered }: Finding): boolean {
    return !SERVERS[kind].local && (answered || this.address.kind !== undefined);
  }

  async #lookUp(model: string, headers: ClientHeaders, loading: Loading, last?: Finding): Promise<Finding> {
    const finding = await discover(new Probe(this, headers), model, loading, last);
    const [owner, warning] = [this.cacheOwner(model), warningFor(finding, this.#window)];
    if (!warning) return finding;
    if (!this.cache.get(WARNED, owner, warning)) this.#log.warn({ upstream: this.name, model }, warning);
    this.cache.set(WARNED, owner, true, warning);
    return finding;
  }
}

function warningFor({ kind, served }: Finding, configured: number | undefined): string | undefined {
  const { label, cutsSilently, raiseWindow } = SERVERS[kind];
  if (configured !== undefined && served !== undefined && configured > served) {
    return `The config sets a window of ${grouped(configured)} tokens, but ${label} serves ${grouped(served)}. ${raiseWindow(configured)}`;
  }
  const window = served ?? configured;
  if (window === undefined && cutsSilently) {
    return `${label} names no window for this model. If it has the model and this lasts, set PLEAT_CONTEXT_WINDOW, or long chats may be cut silently.`;
  }
  if (window === undefined || window > SMALL_WINDOW) return undefined;
  return `The window is only ${grouped(window)} tokens, so little of a chat stays word for word. ${raiseWindow(ROOMY_WINDOW)}`;
}
