import { z } from 'zod';
import { FileQueue } from '../config/file-queue.js';
import { DISK, type Files } from '../config/files.js';
import { Refusal } from '../support/api-error.js';
import { hexHash, keyOf } from './names.js';
import { asTitle, type Note, type Page } from './page.js';
import type { Wiki } from './wiki.js';

const MOST_WAITING = 500;
const MOST_UNSEEN = 500;
const EXCERPT_CHARACTERS = 300;

const stamped = z.object({ id: z.string(), atMs: z.number() });
const proposalSchema = stamped.extend({ title: z.string(), content: z.string(), source: z.enum(['model', 'summary']) });
const saveSchema = stamped.extend({ title: z.string(), excerpt: z.string(), path: z.string(), version: z.string() });
/** Release 0.1.0 kept no verdict. `version` is that of the page which an accepted note became. */
const decisionSchema = stamped.extend({
  verdict: z.enum(['accepted', 'rejected']).optional(),
  version: z.string().optional(),
});

type Decision = z.output<typeof decisionSchema>;
export type Proposal = z.output<typeof proposalSchema>;
export type Save = z.output<typeof saveSchema>;

/** A title counts only where the content does not say it too. */
function idOf({ title, content }: Note): string {
  const [subject, fact] = [keyOf(asTitle(title)), keyOf(content)];
  return hexHash(fact.includes(subject) ? fact : `${subject}: ${fact}`);
}

/** A save's id is that of its file's name, which a later save can take. */
const isOther = (save: Save | undefined, seen: string | undefined): boolean =>
  seen !== undefined && save?.version !== seen;

/** What waits for a person: proposed facts, and saves that nobody has seen. It is kept in the owner's folder. */
export class Review {
  readonly #wiki: Wiki;

  constructor(wiki: Wiki) {
    this.#wiki = wiki;
  }

  /** The newest first. */
  async proposals(owner: string): Promise<Proposal[]> {
    return this.#waiting(owner).all();
  }

  async countProposals(owner: string): Promise<number> {
    return (await this.#waiting(owner).ids()).length;
  }

  /** What a person last decided on this note. */
  async decisionOn(owner: string, note: Note): Promise<Decision | undefined> {
    return this.#settled(owner).get(idOf(note));
  }

  /** Queues a note. One that is waiting already gets a new date if the model saves it again. */
  async propose(owner: string, note: Note, source: Proposal['source']): Promise<'waiting' | 'full'> {
    const id = idOf(note);
    const waiting = await this.#waiting(owner).ids();
    if (waiting.includes(id) && source === 'summary') return 'waiting';
    if (!waiting.includes(id) && waiting.length >= MOST_WAITING) return 'full';
    await this.#waiting(owner).put({ id, atMs: Date.now(), title: asTitle(note.title), content: note.content, source });
    return 'waiting';
  }

  /** Makes a page of a proposal, with any changes to its title or content. */
  async accept(owner: string, id: string, changes: Partial<Note> = {}, files: Files = DISK): Promise<Page> {
    const proposal = await this.#proposal(owner, id);
    const note = { title: changes.title ?? proposal.title, content: changes.content ?? proposal.content };
    // It is dated when it was said, so the order in which a person accepts makes no fact newer than another.
    const { page } = await this.#wiki.create(owner, note, proposal.source, files, proposal.atMs);
    await this.#settle(owner, id, files, page);
    return page;
  }

  async reject(owner: string, id: string, files: Files = DISK): Promise<Proposal> {
    const proposal = await this.#proposal(owner, id);
    await this.#settle(owner, id, files);
    return proposal;
  }

  /** The model's saves that nobody has seen and whose pages are still there, the newest first. */
  async unseen(owner: string): Promise<Save[]> {
    const saves = await this.#unseen(owner).all();
    if (saves.length === 0) return saves;
    const { pages } = await this.#wiki.catalogue(owner);
    return saves.filter(({ path }) => pages.has(path));
  }

  async noteSave(owner: string, { path, title, body, version }: Page): Promise<void> {
    const queue = this.#unseen(owner);
    const id = hexHash(path);
    const excerpt = body.slice(0, EXCERPT_CHARACTERS).toWellFormed();
    // An earlier page of this name may have been deleted unseen.
    await queue.remove(id);
    await queue.add({ id, atMs: Date.now(), title, excerpt, path, version });
    await queue.trim(MOST_UNSEEN);
  }

  /** With `version`, a later save under the same name stays unseen. */
  async markSeen(owner: string, id: string, version?: string): Promise<void> {
    if (isOther(await this.#unseen(owner).get(id), version)) return;
    await this.#unseen(owner).remove(id);
  }

  /** Deletes the page of an unseen save, unless someone has edited it since. Its fact is not saved again. */
  async rejectSave(owner: string, id: string, files: Files = DISK, version?: string): Promise<Save> {
    const save = await this.#unseen(owner).get(id);
    if (!save || isOther(save, version)) throw new Refusal('missing', 'That save is no longer in the list.');
    const page = await this.#wiki.read(owner, save.path);
    if (page.version !== save.version)
      throw new Refusal('conflict', 'The page has been edited since. Open it to delete it.');
    await this.#wiki.delete(owner, save.path, save.version, files);
    await this.#settle(owner, idOf({ title: page.title, content: page.body }), files);
    await this.#unseen(owner, files).remove(id);
    return save;
  }

  async #proposal(owner: string, id: string): Promise<Proposal> {
    const proposal = await this.#waiting(owner).get(id);
    if (!proposal) throw new Refusal('missing', 'That proposal is no longer waiting.');
    return proposal;
  }

  /** Only hashes are kept of what was decided. */
  async #settle(owner: string, id: string, files: Files, accepted?: Page): Promise<void> {
    const verdict = accepted ? 'accepted' : 'rejected';
    await this.#settled(owner, files).put({ id, atMs: Date.now(), verdict, version: accepted?.version });
    await this.#waiting(owner, files).remove(id);
  }

  #waiting(owner: string, files?: Files): FileQueue<Proposal> {
    return new FileQueue(this.#wiki.pathOf(owner, '.pleat', 'proposals'), proposalSchema, files);
  }

  #settled(owner: string, files?: Files): FileQueue<Decision> {
    return new FileQueue(this.#wiki.pathOf(owner, '.pleat', 'settled'), decisionSchema, files);
  }

  #unseen(owner: string, files?: Files): FileQueue<Save> {
    return new FileQueue(this.#wiki.pathOf(owner, '.pleat', 'unseen'), saveSchema, files);
  }
}
