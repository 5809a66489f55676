import type { Message } from '../messages/message.js';
import type { Similarity } from '../search/fusion.js';
import { embeddingSource } from '../search/model/local-model.js';
import { upstreamEmbed } from '../search/upstream-embed.js';
import type { Embed, Embedder } from '../search/vectors.js';
import type { Past } from '../selection/past.js';
import { folderOf } from '../session/session.js';
import type { Arrivals } from '../session/trail.js';
import { standingHeaders } from '../upstream/headers.js';
import type { RequestContext } from './context.js';

/** Pleat's own embedding model, or the configured one on whichever upstream serves it. */
export function embedderFor({ services, upstream: chatUpstream, caller }: RequestContext): Embedder | undefined {
  const model = services.settings.embeddingModel;
  if (embeddingSource(services.settings) === 'none') return undefined;
  if (model === null) return services.localModel.embedder;
  const embed: Embed = async (input, signal) => {
    const upstream = await services.upstreams.forModel(model);
    const headers = upstream === chatUpstream ? standingHeaders(caller.headers) : {};
    return upstreamEmbed(upstream, model, headers)(input, signal);
  };
  return { model, embed };
}

/** Searches one request's conversation. The index is brought up to date when it is first needed. */
export class HistorySearch {
  readonly #context: RequestContext;
  readonly transcript: readonly Message[];
  #past: Promise<Past> | undefined;

  constructor(context: RequestContext, transcript: readonly Message[]) {
    this.#context = context;
    this.transcript = transcript;
  }

  past(): Promise<Past> {
    const [{ services, handle, sent }, { transcript }] = [this.#context, this];
    // What a client still sends is the end of the whole.
    const arrivals = (): Arrivals =>
      handle.arrivals().slice(sent.transcript.length === transcript.length ? -transcript.length : 0);
    this.#past ??= services.indexes
      .of(folderOf(handle.key), transcript)
      .then((index) => ({ ...index, transcript, arrivals: arrivals() }));
    return this.#past;
  }

  /** How near each piece is to `query`, if that can be had. */
  async similarity(query: string | undefined): Promise<Similarity | undefined> {
    const { services, handle } = this.#context;
    const embedder = embedderFor(this.#context);
    if (!embedder || !query || handle.fault) return undefined;
    return services.embeddings.similarity({
      ...embedder,
      folder: folderOf(handle.key),
      past: await this.past(),
      query,
    });
  }

  async embedMissing(): Promise<void> {
    const { services, handle } = this.#context;
    const embedder = embedderFor(this.#context);
    if (!embedder) return;
    // Not awaited, which would keep the request in memory until its last vector is made.
    return services.embeddings.catchUp({ ...embedder, folder: folderOf(handle.key), past: await this.past() });
  }
}
