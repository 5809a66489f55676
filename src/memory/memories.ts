import { existsSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import { join, resolve } from 'node:path';
import type { Logger } from 'pino';
import { codeOf } from '../config/files.js';
import type { Profile } from '../config/profile.js';
import type { Settings } from '../config/schema.js';
import type { Message } from '../messages/message.js';
import { type Corpus, VectorSearch } from '../search/vector-search.js';
import type { Embedder } from '../search/vectors.js';
import { queryAt } from '../selection/query.js';
import { dataDirOf } from '../store/open.js';
import type { Store } from '../store/store.js';
import type { Cache } from '../support/cache.js';
import { shortHash } from '../support/hash.js';
import type { RawObject } from '../support/json.js';
import { Serial } from '../support/serial.js';
import { isBlank } from '../support/text.js';
import { type Catalogue, type Part, textOf } from './catalogue.js';
import { type Allowance, fenced } from './excerpts.js';
import { ownerName, tenantFolderOf } from './names.js';
import { Owners } from './owners.js';
import { type Note, type Page, titleFrom } from './page.js';
import { Review } from './review.js';
import { search } from './search.js';
import { looksSecret } from './secrets.js';
import { soughtFor } from './sought.js';
import { laterThan, pagesSaying, withLatest } from './subjects.js';
import { ANSWERS, NOTE_CHARACTERS, noteOf } from './tool.js';
import { userOf } from './user.js';
import { Wiki } from './wiki.js';

export interface Retrieval extends Allowance {
  readonly owner: string;
  readonly transcript: readonly Message[];
  /** The index of the latest user message. */
  readonly latest: number;
  readonly embedder?: Embedder | undefined;
}

export interface SaveCall {
  readonly owner: string;
  /** The JSON that the model wrote. */
  readonly arguments: string;
  readonly profile: Pick<Profile, 'memory'>;
}

/** The tenant of the key "none", which is sent by clients that insist on a key. It counts as none, unless it has a folder. */
const NO_KEY = shortHash('none');

export function memoryDirOf(settings: Pick<Settings, 'memoryDir' | 'dataDir'>): string {
  return resolve(settings.memoryDir ?? join(dataDirOf(settings), 'memory'));
}

function corpusOf(owner: string, { parts }: Catalogue, embedder: Embedder): Corpus<Part> {
  return { ...embedder, folder: `memory:${owner}`, documents: parts, textOf };
}

/** Memory as a chat uses it. No call fails: a fault is logged, and the chat goes on without. */
export class Memories {
  /** Pages, for the inspector and the command line. */
  readonly wiki: Wiki;
  /** Proposals and unseen saves, for the inspector. */
  readonly review: Review;
  /** Folders and their names, for the inspector. */
  readonly owners: Owners;
  readonly #userHeader: string | undefined;
  readonly #vectors: VectorSearch;
  readonly #log: Logger;
  readonly #writes = new Serial();
  #hasWarned = false;
  #isClosed = false;

  constructor(
    settings: Pick<Settings, 'memoryDir' | 'dataDir' | 'memoryUserHeader' | 'keys'>,
    store: Store,
    cache: Cache,
    log: Logger,
  ) {
    this.wiki = new Wiki(memoryDirOf(settings), log);
    this.review = new Review(this.wiki);
    this.owners = new Owners(this.wiki, settings.keys);
    this.#userHeader = settings.memoryUserHeader?.toLowerCase();
    this.#vectors = new VectorSearch(store, cache, log);
    this.#log = log;
  }

  /** The name of the folder that a request may use. */
  ownerOf(tenant: string, headers: IncomingHttpHeaders, fields: Readonly<RawObject> = {}): string {
    const user = this.#userHeader === 'none' ? '' : userOf(headers, fields, this.#userHeader);
    const own = ownerName(tenant, user);
    const isKeyless = tenant === NO_KEY && !this.#foldersOf(own).some((name) => existsSync(this.wiki.pathOf(name)));
    return this.owners.note(isKeyless ? 'anonymous' : tenant, user);
  }

  /** The notes that bear on the latest user message, fenced; '' if there are none. */
  async retrieve(input: Retrieval): Promise<string> {
    if (!input.profile.memory.enabled || input.tokens <= 0) return '';
    return (await this.#attempt('read', () => this.#find(input))) ?? '';
  }

  /** Makes and stores the vectors that are missing. It need not be awaited. */
  async catchUp(owner: string, embedder: Embedder | undefined): Promise<void> {
    if (!embedder || this.#isClosed) return;
    await this.#attempt('read', async () => {
      for (const folder of this.#foldersOf(owner)) {
        const corpus = corpusOf(folder, await this.wiki.catalogue(folder), embedder);
        await this.#vectors.catchUp(corpus, async () => !this.#isClosed);
      }
    });
  }

  /** Answers a call of `save_memory`. */
  async save({ owner, arguments: json, profile }: SaveCall): Promise<string> {
    const note = noteOf(json);
    if (!note) return ANSWERS.usage;
    return ANSWERS[await this.#take(owner, note, profile.memory.review ? 'model' : undefined)];
  }

  /** Queues the summariser's facts, but none that is saved, waiting or rejected. */
  async propose(owner: string, facts: readonly string[]): Promise<void> {
    const contents = facts.map((fact) => fact.trim()).filter((fact) => !isBlank(fact));
    await Promise.all(contents.map((content) => this.#take(owner, { title: titleFrom(content), content }, 'summary')));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#writes.drained();
    this.wiki.close();
  }

  /** Those that an owner's chats read, its own first. With a configured header, that is the only one. */
  #foldersOf(owner: string): string[] {
    return this.#userHeader ? [owner] : [...new Set([owner, tenantFolderOf(owner)])];
  }

  async #find(input: Retrieval): Promise<string> {
    await this.owners.keep(input.owner);
    const sought = soughtFor(queryAt(input.transcript, input.latest), input.counter);
    const found = await Promise.all(this.#foldersOf(input.owner).map((folder) => this.#hitsIn(folder, sought, input)));
    // Scores of two folders cannot be compared, so they take turns.
    const ranked = found.flatMap((hits) => [...hits.entries()]).sort(([a], [b]) => a - b);
    const hits = ranked.slice(0, input.profile.memory.maxHits).map(([, hit]) => hit);
    return hits.length === 0 ? '' : fenced(hits, sought.phrases, input);
  }

  async #hitsIn(folder: string, sought: ReturnType<typeof soughtFor>, input: Retrieval): Promise<Part[]> {
    const { owner, transcript, latest, profile, embedder } = input;
    const catalogue = await this.wiki.catalogue(folder);
    if (catalogue.pages.size === 0) return [];
    const similarity =
      embedder &&
      (await this.#vectors.similarity(corpusOf(folder, catalogue, embedder), transcript[latest]?.text ?? ''));
    const matches = search(catalogue, { ...sought, similarity, limit: profile.memory.maxHits, strict: true });
    const hits = withLatest(matches, catalogue);
    if (folder === owner) return hits;
    // What a chat saved under the key alone may be anyone's words.
    const written = hits.filter(({ page }) => !page.isFromChat);
    if (written.length < hits.length && !this.#hasWarned) {
      this.#hasWarned = true;
      this.#log.warn(
        `Pages that chats saved in ${this.wiki.pathOf(folder)} are not shown to named users. Move each to its user's folder`,
      );
    }
    return written;
  }

  /** Saves a note, or queues it if it is a proposal. */
  async #take(owner: string, note: Note, proposedBy?: 'model' | 'summary'): Promise<keyof typeof ANSWERS> {
    const text = `${note.title}\n${note.content}`;
    if (text.length > NOTE_CHARACTERS) return 'tooLong';
    if (looksSecret(text)) return 'secret';
    const write = async (): Promise<keyof typeof ANSWERS> => {
      const [catalogue, decision] = [await this.wiki.catalogue(owner), await this.review.decisionOn(owner, note)];
      // The page that a person made of this note stands for it, in whatever words they chose.
      const accepted = [...catalogue.pages.values()].filter(({ version }) => version === decision?.version);
      // The summariser reads old messages, so its repeating a fact does not show that the fact holds again.
      const stands = (page: Page): boolean =>
        proposedBy === 'summary' || !(laterThan(page, catalogue) || laterThan(page, catalogue, note.title));
      if ([...pagesSaying(catalogue, note), ...accepted].some(stands)) return 'known';
      if (decision?.verdict === 'rejected') return 'rejected';
      // Where the verdict was not kept, it may have been a rejection. Only a new save is a reason to ask again.
      if (decision && !decision.verdict)
        return proposedBy === 'summary' ? 'rejected' : this.review.propose(owner, note, 'model');
      if (proposedBy) return this.review.propose(owner, note, proposedBy);
      const { page, isNew } = await this.wiki.create(owner, note, 'model');
      if (isNew) await this.#attempt('written', () => this.review.noteSave(owner, page));
      return isNew ? 'saved' : 'known';
    };
    const answer = await this.#attempt('written', () => this.#writes.run(owner, write));
    await this.owners.keep(owner);
    return answer ?? 'failed';
  }

  async #attempt<T>(verb: 'read' | 'written', work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      // The code alone: the message names the file, and so a title.
      this.#log.warn(
        { cause: codeOf(error) ?? (error as Error).name },
        `Memory in ${this.wiki.root} cannot be ${verb}`,
      );
      return undefined;
    }
  }
}
