import type { Message } from '../messages/message.js';
import type { Similarity } from '../recall/embeddings.js';
import type { ConversationIndex } from '../recall/indexes.js';
import { folderOf } from '../session/session.js';
import type { Chat } from './chat.js';
import { embedderFor } from './embedder.js';

/** One request's way into its own conversation. The index is brought up to date when it is first needed. */
export class HistorySearch {
  readonly #chat: Chat;
  readonly transcript: readonly Message[];
  #index: Promise<ConversationIndex> | undefined;

  constructor(chat: Chat, transcript: readonly Message[]) {
    this.#chat = chat;
    this.transcript = transcript;
  }

  index(): Promise<ConversationIndex> {
    this.#index ??= this.#chat.services.indexes.of(this.#chat.handle.key, this.transcript);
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
    await services.embeddings.catchUp({ ...embedder, folder: folderOf(handle.key), index: await this.index() });
  }
}
