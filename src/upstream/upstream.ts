import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Dispatcher } from 'undici';
import type { Settings, UpstreamSettings } from '../config/schema.js';
import { ApiError } from '../support/api-error.js';
import { shortHash } from '../support/hash.js';
import { grouped } from '../support/numbers.js';
import { type Address, readAddress } from './address.js';
import { Connection, type Outgoing } from './connection.js';
import { discover, type Finding, type Survey, survey } from './discovery/discover.js';
import { Findings } from './discovery/findings.js';
import { type ClientHeaders, keysOf } from './headers.js';
import { hostedWindow } from './hosted.js';
import { type ListedModel, Probe } from './probe.js';
import { SERVERS, type ServerKind } from './servers.js';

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

const SMALL_WINDOW = 4096;
const LIMIT_MS = 10 * 60_000;
const REFUSAL_MS = 60 * 60_000;
/** Keys are hashes, so the count bounds the bytes. */
const REMEMBERED = 4096;

/** One model server: requests to it, and what Pleat has found out about its models. */
export class Upstream {
  readonly name: string;
  /** The base URL as shown to people, with no credentials. */
  readonly url: string;
  readonly address: Address;
  readonly profile: string | null;
  /** The patterns of model names that the config sends here. */
  readonly models: readonly string[];
  readonly #window: number | undefined;
  readonly #log: Logger;
  readonly #connection: Connection;
  readonly #findings: Findings;
  readonly #limits = new LRUCache<string, { tokens: number; until: number }>({ max: REMEMBERED });
  readonly #toolRefusals = new LRUCache<string, true>({ max: REMEMBERED, ttl: REFUSAL_MS });
  readonly #warned = new LRUCache<string, true>({ max: REMEMBERED });

  constructor(own: UpstreamSettings, settings: Settings, log: Logger) {
    this.address = readAddress(own.url);
    this.#connection = new Connection(this.address, own.key, settings.upstreamTimeoutMs);
    this.#findings = new Findings(this.address.kind ?? 'unknown');
    this.name = own.name;
    this.url = this.#connection.url;
    this.profile = own.profile;
    this.models = own.models;
    this.#window = own.window ?? settings.contextWindow ?? undefined;
    this.#log = log;
  }

  post(
    path: '/chat/completions' | '/embeddings',
    body: string | Buffer,
    options: PostOptions,
  ): Promise<Dispatcher.ResponseData> {
    const headers = { ...options.headers, 'content-type': 'application/json' };
    return this.send({ ...options, method: 'POST', path: this.address.api + path, headers, body, withKey: true });
  }

  send(request: Outgoing): Promise<Dispatcher.ResponseData> {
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
      limit: this.#limitAt(shortHash(account + model)),
      supportsTools,
    };
  }

  /** A refusal may name the account's limit and not the model's, so it holds for this key alone. */
  learnLimit(model: string, headers: ClientHeaders, tokens: number): void {
    const key = shortHash(this.#accountOf(headers) + model);
    const known = this.#limitAt(key) ?? Number.POSITIVE_INFINITY;
    if (tokens <= known) this.#limits.set(key, { tokens, until: Date.now() + LIMIT_MS });
    if (tokens < known) {
      const warning = `The upstream refused a prompt, so the window is at most ${grouped(tokens)} tokens for 10 minutes`;
      this.#log.warn({ upstream: this.name, model }, warning);
    }
  }

  forgetWindow(model: string): void {
    this.#findings.expire(model);
  }

  /** Some models take tools at one `reasoning_effort` and not at another. */
  learnRefusesTools(model: string, effort = ''): void {
    this.#toolRefusals.set(shortHash(`${effort} ${model}`), true);
  }

  refusesTools(model: string, effort = ''): boolean {
    return this.#toolRefusals.has(shortHash(`${effort} ${model}`));
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #accountOf(headers: ClientHeaders): string {
    return shortHash(this.#connection.holdsKey ? '' : keysOf(headers).join('\n'));
  }

  #limitAt(key: string): number | undefined {
    const limit = this.#limits.get(key);
    return limit && Date.now() < limit.until ? limit.tokens : undefined;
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
    const key = shortHash(warning + model);
    if (!this.#warned.has(key)) this.#log.warn({ upstream: this.name, model }, warning);
    this.#warned.set(key, true);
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
