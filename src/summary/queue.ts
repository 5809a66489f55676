import type { Upstream } from '../upstream/upstream.js';
import { Traffic } from './traffic.js';

/** At once, on a server that answers many requests side by side. */
const HOSTED_WORKERS = 4;

export interface Job {
  /** For a server with one slot: how long it must have been idle. Undefined to work beside the chats. */
  readonly idleMs: number | undefined;
  /** Writes one summary and says whether to come back. It must not throw. */
  step(signal: AbortSignal): Promise<boolean>;
}

interface Lane {
  readonly traffic: Traffic;
  readonly waiting: Map<string, Job>;
  readonly working: Set<string>;
}

/** Background work for each server, a job for each session. Sessions take turns, one summary at a time. */
export class SummaryQueue {
  readonly #lanes = new Map<Upstream, Lane>();
  readonly #running = new Set<Promise<void>>();
  readonly #stop = new AbortController();
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  trafficOf(upstream: Upstream): Traffic {
    return this.#laneOf(upstream).traffic;
  }

  /** Replaces the session's earlier job. False if too many sessions are waiting already. */
  add(upstream: Upstream, key: string, job: Job): boolean {
    const lane = this.#laneOf(upstream);
    if (lane.waiting.size >= this.#most && !lane.waiting.has(key)) return false;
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

  #laneOf(upstream: Upstream): Lane {
    const lane = this.#lanes.get(upstream) ?? { traffic: new Traffic(), waiting: new Map(), working: new Set() };
    this.#lanes.set(upstream, lane);
    return lane;
  }

  #dispatch(lane: Lane): void {
    for (const [key, job] of lane.waiting) {
      const workers = job.idleMs === undefined ? HOSTED_WORKERS : 1;
      if (lane.working.size >= workers || this.#stop.signal.aborted) return;
      if (lane.working.has(key)) continue;
      lane.working.add(key);
      const run = this.#work(lane, key, job).finally(() => {
        this.#running.delete(run);
        lane.working.delete(key);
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
