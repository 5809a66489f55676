import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Chapter } from '../compaction/chapter.js';
import { lineOf } from '../compaction/fact-line.js';
import type { Memories } from '../memory/memories.js';
import { spanOf } from '../messages/fingerprint.js';
import { bytesOf, textOnly } from '../messages/message.js';
import { label, overlaps, type Range, subtract } from '../messages/range.js';
import { folderOf, type Session, withChapter } from '../session/session.js';
import { usableBy } from '../session/sources.js';
import type { SessionStorage } from '../session/storage.js';
import { added } from '../session/usage.js';
import { StoreError } from '../store/store.js';
import type { Slot } from '../support/cache.js';
import type { Clock } from '../support/clock.js';
import type { Events } from '../support/events.js';
import { isPaid } from '../upstream/servers.js';
import type { Upstreams } from '../upstream/upstreams.js';
import { CalledOff, SummaryError, Unfaithful, Unusable } from './answer.js';
import { brakesOf, notePaidInVain, noteWriter, spentRanges } from './brake.js';
import { type Continuation, continuationFor } from './cached-prompt.js';
import { confirmRequest, readsLeftOut } from './call-off.js';
import { causeOf } from './cause.js';
import { type SummaryJob, summaryModelOf, summaryUpstream, takesTurns } from './job.js';
import { outdated, scheduleOf } from './job-state.js';
import type { IdleQueue } from './queue.js';
import { RetryState } from './retry-state.js';
import { lastChapterOf, nextArc, nextGap, type ScheduleInput, type Task } from './schedule.js';
import type { StoppedModels } from './stopped.js';
import { chapterTokens } from './summarise.js';
import { writeSummary } from './write.js';

interface Dependencies extends SessionStorage {
  readonly log: Logger;
  readonly clock: Clock;
  readonly events: Events;
  readonly upstreams: Upstreams;
  readonly queue: IdleQueue;
  readonly memories: Memories;
  readonly stoppedModels: StoppedModels;
}

type Step = 'wrote' | 'done' | 'busy';

/** Once it has expired, a session that was given up on is tried again. */
const RETRIES: Slot<RetryState> = { lifeMs: 5 * 60_000 };
/** Its holder renews it, so this is how long a dead replica keeps the others from a session. */
const LEASE_MS = 10_000;
const LEASE_POLL_MS = 200;

/** Gets sessions' chapters and arcs written: one at a time, and each once across all replicas. */
export class SummaryWorker {
  readonly #services: Dependencies;

  constructor(services: Dependencies) {
    this.#services = services;
  }

  hasWork(job: SummaryJob, session: Session): boolean {
    if (this.#retryStateOf(job).hasGivenUp) return false;
    const schedule = this.#scheduleOf(job, session);
    return (nextGap(schedule) ?? nextArc(schedule)) !== undefined;
  }

  /** For when the server has time. False if too many sessions are waiting. */
  async enqueue(given: SummaryJob): Promise<boolean> {
    const { queue, upstreams, sessions } = this.#services;
    const queued = { sessionCreatedAt: sessions.lastSeen(given.key)?.session.createdAt };
    const job = { ...given, transcript: given.transcript.map(textOnly), queued };
    const upstream = await summaryUpstream(job, upstreams);
    const idleMs = takesTurns(job, upstream) ? job.profile.summary.idleMs : undefined;
    const step = (signal: AbortSignal): Promise<boolean> =>
      this.#step(job, signal).then(
        // The lease's holder may die, or know less of the chat, so the job stays until it has seen for itself.
        (outcome) => outcome !== 'done',
        (error: unknown) => signal.aborted || this.#mayRetry(job, error, signal),
      );
    return queue.add(upstream, { key: job.key, idleMs, bytes: bytesOf(job.transcript), step });
  }

  /** For a chat that waits. What the model does not write, the digest covers. */
  async writeNow(job: SummaryJob, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        if ((await this.#step(job, signal)) === 'done') return;
      } catch (error) {
        if (!signal.aborted && !(await this.#mayRetry(job, error, signal))) return;
      }
    }
  }

  /** The same as `writeOne`, tried as often as the profile allows. */
  async writeAsked(job: SummaryJob, task: Task, signal: AbortSignal): Promise<Chapter> {
    for (;;) {
      try {
        const chapter = await this.writeOne(job, task, signal);
        return await this.#propose(job, chapter).then(() => chapter);
      } catch (error) {
        if (signal.aborted || !(await this.#mayRetry(job, error, signal))) throw error;
      }
    }
  }

  /** One summary, which the caller stores. Throws if the model fails. */
  async writeOne(job: SummaryJob, task: Task, signal: AbortSignal, continuation?: Continuation): Promise<Chapter> {
    const { upstreams, sessions, queue, cache, clock, events, stoppedModels } = this.#services;
    const retry = this.#retryStateOf(job);
    retry.trying = task.kind === 'chapter' ? task.range : undefined;
    const summaryModel = await summaryModelOf(job, upstreams);
    const brake = brakesOf(summaryModel, clock)[continuation ? 'fromCache' : 'separate'];
    const spent = { summaries: 0, summaryTokens: 0 };
    const onSpent = (tokens: number): void => {
      spent.summaryTokens += tokens;
    };
    const confirm = async (): Promise<void> => {
      await confirmRequest(sessions, job, summaryModel);
      if (!continuation) queue.trafficOf(summaryModel.upstream).cached = undefined;
    };
    try {
      const hooks = { signal, progress: retry.progress, confirm, onSpent, continuation };
      const chapter = await writeSummary(job, task, summaryModel, hooks);
      spent.summaries++;
      brake.note(chapter);
      retry.succeed();
      events.emit('summary', 'written');
      return chapter;
    } catch (error) {
      // A separate request that merely fails says nothing about the model, and is not billed.
      if (error instanceof (continuation ? SummaryError : Unusable)) brake.miss();
      if (error instanceof Unusable && isPaid(summaryModel))
        notePaidInVain(cache, job.key, spanOf(job.transcript, task.range));
      throw error;
    } finally {
      if (!continuation) await stoppedModels.note(summaryModel, brake);
      if (spent.summaries + spent.summaryTokens > 0)
        await sessions.updateUsage(job.key, (usage) => ({ usage: { ...usage, totals: added(usage.totals, spent) } }));
    }
  }

  async #step(job: SummaryJob, signal: AbortSignal): Promise<Step> {
    const lease = await this.#services.store.lease(`summary:${folderOf(job.key)}`, LEASE_MS);
    if (!lease) return sleep(LEASE_POLL_MS, 'busy');
    const renewal = setInterval(() => lease.renew().catch(() => false), LEASE_MS / 3);
    try {
      return await this.#writeNext(job, signal);
    } catch (error) {
      if (!(error instanceof CalledOff)) throw error;
      this.#services.log.debug({ cause: error.message }, 'A summary is called off');
      return 'done';
    } finally {
      clearInterval(renewal);
      // It runs out by itself.
      await lease.release().catch(() => undefined);
    }
  }

  async #writeNext(job: SummaryJob, signal: AbortSignal): Promise<Step> {
    const { sessions, log } = this.#services;
    const { key, transcript } = job;
    const before = (await sessions.open(key))?.session;
    if (!before || before.edition !== (job.edition ?? before.edition)) return 'done';
    const session = job.surroundings ? usableBy(before, transcript, job.surroundings) : before;
    const schedule = this.#scheduleOf(job, session);
    const gap = nextGap(schedule);
    const chapter = await this.#writeDue(job, schedule, gap, signal);
    if (!chapter) return 'done';
    const isRepair = gap && outdated(session, schedule.chapters).some((old) => overlaps(old, chapter));
    const repair = isRepair ? { repairedAt: transcript.length } : {};
    const stored = await sessions.update(key, (now) =>
      now?.createdAt === session.createdAt && now.edition === before.edition
        ? { ...withChapter(now, chapter, transcript), ...repair }
        : now,
    );
    if (stored?.createdAt !== session.createdAt) return 'done';
    log.debug({ session: session.id, range: label(chapter) }, `A new ${chapter.kind} is written`);
    await this.#propose(job, chapter);
    return 'wrote';
  }

  async #propose(job: SummaryJob, { kind, facts }: Chapter): Promise<void> {
    if (job.owner && kind === 'chapter' && !(await readsLeftOut(this.#services.sessions, job)))
      await this.#services.memories.propose(job.owner, facts.map(lineOf));
  }

  /** The gap's last chapter, or else an arc. Undefined if none is due, or none is worth its cost now. */
  async #writeDue(
    job: SummaryJob,
    schedule: ScheduleInput,
    gap: Range | undefined,
    signal: AbortSignal,
  ): Promise<Chapter | undefined> {
    const { upstreams, queue, clock } = this.#services;
    const arc = gap ? undefined : nextArc(schedule);
    if (!gap && !arc) return undefined;
    const summaryModel = await summaryModelOf(job, upstreams);
    if (job.queued && job.isFirstRequest && isPaid(summaryModel)) return undefined;
    const brakes = brakesOf(summaryModel, clock);
    noteWriter(this.#services.cache, job.key, brakes);
    // Someone who waits does not care what the server must read afterwards.
    const cached = schedule.urgent ? undefined : queue.trafficOf(summaryModel.upstream).cached;
    const continuation = continuationFor(job, cached, brakes);
    const shown =
      continuation && gap && nextGap({ ...schedule, wanted: subtract([gap], [{ from: 0, to: continuation.from }]) });
    if (shown) {
      const task = lastChapterOf(schedule, shown, Number.POSITIVE_INFINITY);
      const chapter = await this.writeOne(job, task, signal, continuation).catch((error: unknown) =>
        error instanceof SummaryError && !signal.aborted ? undefined : Promise.reject(error),
      );
      if (chapter) return chapter;
    }
    if (brakes.separate.isOn && !schedule.urgent) return undefined;
    // The agent's next round queues its job again.
    if (cached?.isMidTurn && cached.key === job.key) return undefined;
    const task = gap ? lastChapterOf(schedule, gap, chapterTokens(summaryModel, job.profile.summary)) : arc;
    return task && this.writeOne(job, task, signal);
  }

  #scheduleOf(job: SummaryJob, session: Session): ScheduleInput {
    const spent = job.note === undefined ? spentRanges(this.#services.cache, job) : [];
    return scheduleOf(job, session, [...this.#retryStateOf(job).skipped, ...spent]);
  }

  /** What a person asks for has retries of its own: the inspector lacks the client's key, and may fail where a chat would not. */
  #retryStateOf({ key, wanted, note }: SummaryJob): RetryState {
    const [{ cache }, part, foldEnd] = [this.#services, note === undefined ? '' : 'asked', wanted.at(-1)?.to];
    const last = cache.get(RETRIES, folderOf(key), part);
    if (last && last.foldEnd === foldEnd) return last;
    const retry = new RetryState(foldEnd, last?.progress);
    cache.set(RETRIES, folderOf(key), retry, part);
    return retry;
  }

  /** Counts a failure, and waits a little if there is a retry left. */
  async #mayRetry(job: SummaryJob, error: unknown, signal: AbortSignal): Promise<boolean> {
    const { events, log, clock } = this.#services;
    const retry = this.#retryStateOf(job);
    if (error instanceof StoreError) events.emit('storeError');
    else events.emit('summary', 'failed');
    const pause = retry.fail(job.profile.summary.retries, error instanceof SummaryError ? error.retryMs : 0);
    if (pause !== undefined) {
      // Another try may write a better text, and a pause would not make it likelier.
      if (!(error instanceof Unfaithful)) await clock.sleep(pause, signal).catch(() => undefined);
      return true;
    }
    log.warn({ cause: causeOf(error) }, 'A summary failed, so the digest stands in until a later fold');
    // A person is told at once. And a chat queues no summary while the store is down, so that needs no back-off.
    return job.note === undefined && !(error instanceof StoreError) && retry.skip();
  }
}
