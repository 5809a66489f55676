import type { Logger } from 'pino';
import type { Settings, UpstreamSettings } from '../config/schema.js';
import { ApiError } from '../support/api-error.js';
import type { Cache, Slot } from '../support/cache.js';
import { shortHash } from '../support/hash.js';
import { grouped } from '../support/numbers.js';
import { type Address, readAddress } from './address.js';
import { Connection, type Outgoing } from './connection.js';
import { discover, type Finding, type Survey, survey } from './discovery/discover.js';
import { Findings } from './discovery/findings.js';
import { type ClientHeaders, keysOf } from './headers.js';
import { hostedWindow } from './hosted.js';
import { type ListedModel, Probe } from './probe.js';
import { pathOn } from './routes.js';
import { SERVERS, type ServerKind } from './servers.js';
import type { UpstreamResponse } from './transport.js';

export interface ModelInfo {
  readonly kind: ServerKind;
  /** From the config, else the server, else the table of hosted models. */
  readonly window: number | undefined;
  /** What the server itself said. */
  readonly served: number | undefined;
  /** A limit learned lately for this account. */
  readonly limit: number | undefined;
  readonly supportsTools: boolean;
}

export interface PostOptions {
  readonly headers: ClientHeaders;
  readonly signal: AbortSignal;
  readonly query?: string | undefined;
}

export interface UpstreamOptions {
  readonly settings: Settings;
  readonly log: Logger;
  readonly cache: Cache;
  /** To send with, in place of Pleat's own connections. */
  readonly fetch?: typeof fetch | undefined;
}

const SMALL_WINDOW = 4096;
const LEARNED_LIMIT: Slot<number> = { lifeMs: 10 * 60_000 };
const REFUSES_TOOLS: Slot<true> = { lifeMs: 60 * 60_000 };
const WARNED: Slot<true> = {};

/** One model server: requests to it, and what Pleat has found out about its models. */
export class Upstream {
  readonly name: string;
  /** The base URL as shown to people, with no credentials. */
  readonly url: string;
  readonly address: Address;
  readonly profile: string | null;
  /** The patterns of model names that the config sends here. */
  readonly models: readonly string[];
  readonly cache: Cache;
  readonly #window: number | undefined;
  readonly #log: Logger;
  readonly #connection: Connection;
  readonly #findings: Findings;

  constructor(own: UpstreamSettings, { settings, log, cache, fetch }: UpstreamOptions) {
    this.address = readAddress(own.url);
    this.#connection = new Connection(this.address, own.key, settings.upstreamTimeoutMs, fetch);
    this.#findings = new Findings(this.address.kind ?? 'unknown', cache, (model) => this.cacheOwner(model));
    this.cache = cache;
    this.name = own.name;
    this.url = this.#connection.url;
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

  send(request: Outgoing): Promise<UpstreamResponse> {
    return this.#connection.send(request);
  }

  listModels(headers: ClientHeaders): Promise<ListedModel[]> {
    return new Probe(this.#connection, headers).models();
  }

  /** Throws unless the server answers. One that wants a client's key has answered. */
  async reach(): Promise<void> {
    await this.listModels({}).catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.code !== 'no_model_list') throw error;
    });
  }

  /** Loads no model. Throws if the server lists none to a request without a client's key. */
  async survey(): Promise<Survey> {
    const found = await survey(new Probe(this.#connection, {}));
    return this.#window ? { ...found, model: undefined, window: this.#window } : found;
  }

  /** Never throws. On a local server it may load the model, which may take minutes. */
  async describe(model: string, headers: ClientHeaders): Promise<ModelInfo> {
    const account = this.#accountOf(headers);
    const finding = await this.#findings.get(model, account, (last) => this.#lookUp(model, headers, last));
    const { kind, served, supportsTools } = finding;
    return {
      kind,
      window: this.#window ?? served ?? (this.#isHosted(finding) ? hostedWindow(model) : undefined),
      served,
      limit: this.cache.get(LEARNED_LIMIT, this.cacheOwner(model, account)),
      supportsTools,
    };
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
    this.#findings.expire(model);
  }

  learnRefusesTools(model: string, effort = ''): void {
    this.cache.set(REFUSES_TOOLS, this.cacheOwner(model, effort), true);
  }

  refusesTools(model: string, effort = ''): boolean {
    return this.cache.get(REFUSES_TOOLS, this.cacheOwner(model, effort)) === true;
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #accountOf(headers: ClientHeaders): string {
    return shortHash(this.#connection.holdsKey ? '' : keysOf(headers).join('\n'));
  }

  /** A server that has not answered may yet turn out to be a local one. */
  #isHosted({ kind, answered }: Finding): boolean {
    return !SERVERS[kind].local && (answered || this.address.kind !== undefined);
  }

  async #lookUp(model: string, headers: ClientHeaders, last?: Finding): Promise<Finding> {
    const finding = await discover(new Probe(this.#connection, headers), model, last);
    const warning = warningFor(finding, this.#window);
    if (warning) this.#warnOnce(model, warning);
    return finding;
  }

  #warnOnce(model: string, warning: string): void {
    const owner = this.cacheOwner(model);
    if (!this.cache.get(WARNED, owner, warning)) this.#log.warn({ upstream: this.name, model }, warning);
    this.cache.set(WARNED, owner, true, warning);
  }
}

function warningFor({ kind, served }: Finding, configured: number | undefined): string | undefined {
  const { label, cutsSilently, raiseWindow } = SERVERS[kind];
  if (configured !== undefined && served !== undefined && configured > served) {
    return `The config sets a window of ${grouped(configured)} tokens, but ${label} serves ${grouped(served)}. ${raiseWindow}`;
  }
  const window = served ?? configured;
  if (window === undefined && cutsSilently) {
    return `${label} names no window for this model. If it has the model and this lasts, set PLEAT_CONTEXT_WINDOW, or long chats may be cut silently.`;
  }
  if (window === undefined || window > SMALL_WINDOW) return undefined;
  return `The window is only ${grouped(window)} tokens, so little of a chat stays word for word. ${raiseWindow}`;
}
