import type { ByteBudget, Reservation } from '../support/byte-budget.js';
import { sum } from '../support/numbers.js';
import type { Upstream } from '../upstream/upstream.js';
import { Traffic } from './traffic.js';

/** At once, on a server that answers many requests side by side. */
const HOSTED_WORKERS = 4;
/** Of the memory for work in progress. Summaries can wait for hours, and must not crowd out the chats. */
const MEMORY_SHARE = 0.25;

export interface Job {
  /** For a server with one slot: how long it must have been idle. Undefined to work beside the chats. */
  readonly idleMs: number | undefined;
  /** The memory that it keeps in use. */
  readonly bytes: number;
  /** Writes one summary and says whether to come back. It must not throw. */
  step(signal: AbortSignal): Promise<boolean>;
}

interface Lane {
  readonly traffic: Traffic;
  readonly waiting: Map<string, Job>;
  /** The job that each session's worker holds. */
  readonly working: Map<string, Job>;
}

/** Background work for each server, a job for each session. Sessions take turns, one summary at a time. */
export class SummaryQueue {
  readonly #lanes = new Map<Upstream, Lane>();
  readonly #running = new Set<Promise<void>>();
  readonly #stop = new AbortController();
  readonly #most: number;
  readonly #mostBytes: number;
  readonly #reservation: Reservation | undefined;

  constructor(most: number, memory: ByteBudget) {
    this.#most = most;
    this.#mostBytes = MEMORY_SHARE * memory.limit;
    this.#reservation = memory.tryReserve(0);
  }

  trafficOf(upstream: Upstream): Traffic {
    return this.#laneOf(upstream).traffic;
  }

  /** Replaces the session's earlier job. False if too many sessions, or too large ones, are waiting already. */
  add(upstream: Upstream, key: string, job: Job): boolean {
    const lane = this.#laneOf(upstream);
    if (lane.waiting.size >= this.#most && !lane.waiting.has(key)) return false;
    const others = this.#bytesHeld(lane.waiting.get(key));
    const bytes = others + job.bytes;
    if ((others > 0 && bytes > this.#mostBytes) || !this.#reservation?.resize(Math.min(bytes, this.#mostBytes)))
      return false;
    lane.waiting.set(key, job);
    this.#dispatch(lane);
    return true;
  }

  async drained(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  close(): Promise<void> {
    this.#stop.abort();
    return this.drained();
  }

  #bytesHeld(except?: Job): number {
    const jobs = [...this.#lanes.values()].flatMap(({ waiting, working }) => [
      ...waiting.values(),
      ...working.values(),
    ]);
    return sum(new Set(jobs), (job) => (job === except ? 0 : job.bytes));
  }

  #laneOf(upstream: Upstream): Lane {
    const lane = this.#lanes.get(upstream) ?? { traffic: new Traffic(), waiting: new Map(), working: new Map() };
    this.#lanes.set(upstream, lane);
    return lane;
  }

  #dispatch(lane: Lane): void {
    for (const [key, job] of lane.waiting) {
      const workers = job.idleMs === undefined ? HOSTED_WORKERS : 1;
      if (lane.working.size >= workers || this.#stop.signal.aborted) return;
      if (lane.working.has(key)) continue;
      lane.working.set(key, job);
      const run = this.#work(lane, key, job).finally(() => {
        this.#running.delete(run);
        lane.working.delete(key);
        this.#reservation?.resize(Math.min(this.#bytesHeld(), this.#mostBytes));
        this.#dispatch(lane);
      });
      this.#running.add(run);
    }
  }

  async #work({ traffic, waiting }: Lane, key: string, first: Job): Promise<void> {
    const stop = this.#stop.signal;
    const turn = first.idleMs === undefined ? stop : await traffic.idle(first.idleMs, stop).catch(() => stop);
    const job = waiting.get(key) ?? first;
    waiting.delete(key);
    if (stop.aborted) return;
    const work = new AbortController();
    const abort = (): void => work.abort();
    // Not AbortSignal.any: on Node 20, what it makes of a long-lived signal is never freed.
    for (const signal of [turn, stop]) signal.addEventListener('abort', abort);
    const isUnfinished = turn.aborted || (await job.step(work.signal));
    for (const signal of [turn, stop]) signal.removeEventListener('abort', abort);
    if (isUnfinished && !waiting.has(key)) waiting.set(key, job);
  }
}
