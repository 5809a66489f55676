import { ApiError } from '../support/api-error.js';
import { matchesPattern } from '../support/pattern.js';
import { readAddress } from './routes.js';
import { Upstream, type UpstreamOptions } from './upstream.js';

/** Ollama, LM Studio and llama.cpp, whose default is moving from 8080 to 9931. */
const USUAL_PORTS = [11434, 1234, 9931, 8080];

export interface UpstreamsOptions extends UpstreamOptions {
  /** Where to look for a server when the settings name none, in order of preference. */
  readonly candidates?: readonly string[] | undefined;
}

/** The model servers behind Pleat, and which of them gets a model. */
export class Upstreams {
  readonly #options: UpstreamsOptions;
  readonly #candidates: readonly Upstream[];
  /** The default one comes first. */
  #known: Upstream[];
  #search: Promise<void> | undefined;

  constructor(options: UpstreamsOptions) {
    const { settings, candidates } = options;
    this.#options = options;
    this.#known = [
      ...(settings.upstream === null ? [] : [this.#defaultAt(settings.upstream)]),
      ...settings.upstreams.map((own) => new Upstream(own, options)),
    ];
    const usual = USUAL_PORTS.filter((port) => port !== settings.port).map((port) => `http://127.0.0.1:${port}`);
    this.#candidates = this.#known.length > 0 ? [] : (candidates ?? usual).map((url) => this.#defaultAt(url));
  }

  /** The server at a base URL, which counts as named from now on. */
  at(url: string): Upstream {
    const { origin, api } = readAddress(url);
    const upstream = this.#known.find((known) => known.url === origin + api) ?? this.#defaultAt(url);
    if (!this.#known.includes(upstream)) this.#known = [...this.#known, upstream];
    return upstream;
  }

  /** The default one comes first. Empty while none is named or found. */
  async all(): Promise<Upstream[]> {
    if (this.#known.length === 0) {
      this.#search ??= this.#findOne().finally(() => {
        this.#search = undefined;
      });
      await this.#search;
    }
    return this.#known;
  }

  /** The upstream for a request that names no model. */
  async first(): Promise<Upstream> {
    const [first] = await this.all();
    if (first) return first;
    throw new ApiError(
      502,
      'no_upstream',
      `Pleat found no model server at ${this.#candidates.map(({ url }) => url).join(', ')}. ` +
        'Start Ollama, LM Studio or llama.cpp, or name a server with PLEAT_UPSTREAM=URL.',
    );
  }

  async forModel(model: string): Promise<Upstream> {
    const first = await this.first();
    if (this.#known.length === 1) return first;
    const claiming = this.#known.find(({ models }) => models.some((pattern) => matchesPattern(pattern, model)));
    return claiming ?? (await this.#listing(model)) ?? first;
  }

  named(name: string): Upstream | undefined {
    return this.#known.find((upstream) => upstream.name === name);
  }

  async close(): Promise<void> {
    await Promise.all([...new Set([...this.#known, ...this.#candidates])].map((upstream) => upstream.close()));
  }

  #defaultAt(url: string): Upstream {
    const key = this.#options.settings.upstreamKey;
    return new Upstream({ name: 'default', url, key, models: [], window: null, profile: null }, this.#options);
  }

  /** A name that is already known waits for no server. */
  async #listing(model: string): Promise<Upstream | undefined> {
    const find = (): Upstream | undefined => {
      const listing = this.#known.filter((upstream) => upstream.listedAs(model) !== undefined);
      return listing.find((upstream) => upstream.listedAs(model) === model) ?? listing[0];
    };
    const refreshed = Promise.all(this.#known.map((upstream) => upstream.refreshNames()));
    return find() ?? refreshed.then(find);
  }

  async #findOne(): Promise<void> {
    for (const upstream of this.#candidates) {
      if (!(await upstream.listModels({}).catch(() => undefined))) continue;
      this.#known = [upstream];
      this.#options.log.info({ url: upstream.url }, 'Found a model server');
      return;
    }
  }
}
