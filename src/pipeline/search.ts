import { z } from 'zod';
import type { Message } from '../messages/message.js';
import type { ConversationIndex } from '../recall/indexes.js';
import type { Similarity } from '../search/fusion.js';
import { embeddingSource } from '../search/model/local-model.js';
import type { Embed, Embedder } from '../search/vectors.js';
import { folderOf } from '../session/session.js';
import { standingHeaders } from '../upstream/headers.js';
import type { Chat } from './chat.js';

const answerSchema = z.object({
  data: z.array(z.object({ index: z.number().default(0), embedding: z.array(z.number()) })),
});

/** Pleat's own embedding model, or the configured one on whichever upstream serves it. */
export function embedderFor({ services, upstream: chatUpstream, caller }: Chat): Embedder | undefined {
  const model = services.settings.embeddingModel;
  if (embeddingSource(services.settings) === 'none') return undefined;
  if (model === null) return services.localModel.embedder;
  const embed: Embed = async (input, signal) => {
    const upstream = await services.upstreams.forModel(model);
    const headers = upstream === chatUpstream ? standingHeaders(caller.headers) : {};
    const { body } = await upstream.post('/v1/embeddings', JSON.stringify({ model, input }), { headers, signal });
    const { data } = answerSchema.parse(await body.json());
    return data.toSorted((a, b) => a.index - b.index).map(({ embedding }) => embedding);
  };
  return { model, embed };
}

/** Searches one request's conversation. The index is brought up to date when it is first needed. */
export class HistorySearch {
  readonly #chat: Chat;
  readonly transcript: readonly Message[];
  #index: Promise<ConversationIndex> | undefined;

  constructor(chat: Chat, transcript: readonly Message[]) {
    this.#chat = chat;
    this.transcript = transcript;
  }

  index(): Promise<ConversationIndex> {
    this.#index ??= this.#chat.services.indexes.of(folderOf(this.#chat.handle.key), this.transcript);
    return this.#index;
  }

  /** The index, with each passage's nearness to `query` if that can be had. */
  async seeking(query: string | undefined): Promise<{ index: ConversationIndex; similarity?: Similarity }> {
    const { services, handle } = this.#chat;
    const index = await this.index();
    const embedder = embedderFor(this.#chat);
    if (!embedder || !query || handle.fault) return { index };
    const similarity = await services.embeddings.similarity({
      ...embedder,
      folder: folderOf(handle.key),
      index,
      query,
    });
    return { index, ...(similarity && { similarity }) };
  }

  async embedMissing(): Promise<void> {
    const { services, handle } = this.#chat;
    const embedder = embedderFor(this.#chat);
    if (!embedder) return;
    // Not awaited, which would keep the request in memory until its last vector is made.
    return services.embeddings.catchUp({ ...embedder, folder: folderOf(handle.key), index: await this.index() });
  }
}
