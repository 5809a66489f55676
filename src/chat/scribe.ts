import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../openai/errors.js';
import { folderOf, type Session, withChapter } from '../session/session.js';
import { added } from '../session/usage.js';
import { StoreError } from '../store/store.js';
import { type AgendaInput, lastChapterOf, nextArc, nextGap, type Task } from '../summary/agenda.js';
import { SummaryError } from '../summary/answer.js';
import type { Chapter } from '../summary/chapter.js';
import { type Effort, Efforts } from '../summary/efforts.js';
import { pieceTokens } from '../summary/summariser.js';
import { counterFor } from '../tokens/counter.js';
import { locate } from '../transcript/fingerprint.js';
import { bytesOf, textOnly } from '../transcript/message.js';
import { label, overlaps } from '../transcript/range.js';
import { authorOf, type Order, summaryUpstream, takesTurns } from './order.js';
import type { Services } from './services.js';
import { writeSummary } from './write-summary.js';

type Means = Pick<Services, 'log' | 'events' | 'store' | 'sessions' | 'upstreams' | 'queue' | 'memories'>;
type Step = 'wrote' | 'done' | 'busy';

/** Its holder renews it, so this is how long a dead replica keeps the others from a session. */
const LEASE_MS = 10_000;
const LEASE_POLL_MS = 200;
/** A client that rewrites old messages on every turn gets their chapters again once in so many messages. */
const REPAIR_EVERY = 12;
/** The share of a request to the summariser that is left for messages, beside its task and their labels. */
const MESSAGES_SHARE = 0.85;

/** The session's chapters whose messages are not, or no longer, those of this transcript. */
function outdated(session: Session, held: readonly Chapter[]): Chapter[] {
  const ids = new Set(held.map(({ id }) => id));
  return session.chapters.filter(({ id, kind }) => kind === 'chapter' && !ids.has(id));
}

function agendaOf(order: Order, session: Session, { skipped }: Effort): AgendaInput {
  const { transcript, wanted, profile, allowance, chat, note } = order;
  const chapters = locate(transcript, session.chapters);
  const sinceRepair = Math.abs(transcript.length - (session.repairedAt ?? -REPAIR_EVERY));
  const urgent = note !== undefined;
  const resting = !urgent && sinceRepair > 0 && sinceRepair < REPAIR_EVERY ? outdated(session, chapters) : [];
  const counter = counterFor(chat.model);
  return { transcript, wanted, chapters, resting, skipped, profile, counter, window: chat.window, allowance, urgent };
}

/** False if a person has changed the summaries of its range while it was written: it would hide their work. */
function isCurrent(chapter: Chapter, before: Session, now: Session, transcript: Order['transcript']): boolean {
  const around = ({ chapters }: Session): string =>
    JSON.stringify(locate(transcript, chapters).filter((other) => overlaps(other, chapter)));
  return before.edition === now.edition || around(before) === around(now);
}

/** Why a summary failed, in words that hold none of the conversation. */
export function causeOf(error: unknown): string {
  const isOurs = error instanceof SummaryError || error instanceof ApiError || error instanceof StoreError;
  return isOurs ? error.message : `the request ended with ${error instanceof Error ? error.name : 'an error'}`;
}

/** Gets sessions' chapters and arcs written: one at a time, and each once across all replicas. */
export class Scribe {
  readonly #means: Means;
  readonly #efforts = new Efforts();

  constructor(means: Means) {
    this.#means = means;
  }

  hasWork(order: Order, session: Session): boolean {
    const effort = this.#effortOf(order);
    if (effort.hasGivenUp) return false;
    const agenda = agendaOf(order, session, effort);
    return (nextGap(agenda) ?? nextArc(agenda)) !== undefined;
  }

  /** For when the server has time. False if too many sessions are waiting. */
  async enqueue(given: Order): Promise<boolean> {
    const order = { ...given, transcript: given.transcript.map(textOnly) };
    const { queue, upstreams } = this.#means;
    const upstream = await summaryUpstream(order, upstreams);
    const idleMs = takesTurns(order, upstream) ? order.profile.summary.idleMs : undefined;
    const step = (signal: AbortSignal): Promise<boolean> =>
      this.#step(order, signal).then(
        // The lease's holder may die, or know less of the chat, so the job stays until it has seen for itself.
        (outcome) => outcome !== 'done',
        (error: unknown) => signal.aborted || this.#mayRetry(order, error, signal),
      );
    return queue.add(upstream, order.key, { idleMs, bytes: bytesOf(order.transcript), step });
  }

  /** For someone who waits. Gives the cause if the model failed; what it did not write, the digest covers. */
  async writeNow(order: Order, signal: AbortSignal): Promise<string | undefined> {
    while (!signal.aborted) {
      try {
        if ((await this.#step(order, signal)) === 'done') break;
      } catch (error) {
        if (!signal.aborted && !(await this.#mayRetry(order, error, signal))) return causeOf(error);
      }
    }
    return undefined;
  }

  /** One summary that a person asked for. The caller stores it. Throws if the model fails. */
  async writeOne(order: Order, task: Task, signal: AbortSignal): Promise<Chapter> {
    const { upstreams, sessions } = this.#means;
    let summaryTokens = 0;
    const onSpent = (tokens: number): void => {
      summaryTokens += tokens;
    };
    const effort = this.#effortOf(order);
    const { progress } = effort;
    effort.trying = task.kind === 'chapter' ? task.range : undefined;
    const chapter = await writeSummary(order, task, await authorOf(order, upstreams), { signal, progress, onSpent });
    await sessions.updateUsage(order.key, (usage) => ({
      usage: { ...usage, totals: added(usage.totals, { summaries: 1, summaryTokens }) },
    }));
    effort.succeed();
    this.#means.events.emit('summary', 'written');
    return chapter;
  }

  async #step(order: Order, signal: AbortSignal): Promise<Step> {
    const lease = await this.#means.store.lease(`summary:${folderOf(order.key)}`, LEASE_MS);
    if (!lease) return sleep(LEASE_POLL_MS, 'busy');
    const renewal = setInterval(() => lease.renew().catch(() => false), LEASE_MS / 3);
    try {
      return await this.#writeNext(order, signal);
    } finally {
      clearInterval(renewal);
      // It runs out by itself.
      await lease.release().catch(() => undefined);
    }
  }

  async #writeNext(order: Order, signal: AbortSignal): Promise<Step> {
    const { sessions, upstreams, memories, log } = this.#means;
    const { key, transcript, profile, owner } = order;
    const session = (await sessions.open(key))?.session;
    if (!session) return 'done';
    const agenda = agendaOf(order, session, this.#effortOf(order));
    const gap = nextGap(agenda);
    const room = gap ? MESSAGES_SHARE * pieceTokens(await authorOf(order, upstreams), profile.summary) : 0;
    const task = gap ? lastChapterOf(agenda, gap, room) : nextArc(agenda);
    if (!task) return 'done';

    const chapter = await this.writeOne(order, task, signal);
    const isRepair = gap && outdated(session, agenda.chapters).some((old) => overlaps(old, chapter));
    const repair = isRepair ? { repairedAt: transcript.length } : {};
    await sessions.update(key, (now) =>
      now && isCurrent(chapter, session, now, transcript)
        ? { ...withChapter(now, chapter, transcript), ...repair }
        : now,
    );
    log.debug({ session: session.id, range: label(chapter) }, `A new ${chapter.kind} is written`);
    if (owner && gap) {
      const facts = chapter.facts.map(({ subject, value }) => (subject ? `${subject}: ${value}` : value));
      await memories.propose(owner, facts);
    }
    return 'wrote';
  }

  /** What a person asks for has an effort of its own: the inspector lacks the client's key, and may fail where a chat would not. */
  #effortOf({ key, wanted, note }: Order): Effort {
    return this.#efforts.of(note === undefined ? key : `${key} asked`, wanted);
  }

  /** Counts a failure, and waits a little if there is a retry left. */
  async #mayRetry(order: Order, error: unknown, signal: AbortSignal): Promise<boolean> {
    const { events, log } = this.#means;
    const effort = this.#effortOf(order);
    if (error instanceof StoreError) events.emit('storeError');
    else events.emit('summary', 'failed');
    const pause = effort.fail(order.profile.summary.retries, error instanceof SummaryError ? error.retryMs : 0);
    if (pause !== undefined) return sleep(pause, true, { signal }).catch(() => true);
    log.warn({ cause: causeOf(error) }, 'A summary failed, so the digest stands in until a later fold');
    // A person is told at once. And a chat orders nothing while the store is down, so that needs no back-off.
    return order.note === undefined && !(error instanceof StoreError) && effort.skip();
  }
}
