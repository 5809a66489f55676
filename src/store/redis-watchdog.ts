import { Cluster, type Redis } from 'ioredis';
import type { Client } from './redis-client.js';

const TICK_MS = 100;
/** Even a call whose answer keeps trickling in ends. */
const LONGEST_MS = 30_000;

interface Wait {
  readonly limitMs: number;
  readonly reject: (error: Error) => void;
  silentMs: number;
  totalMs: number;
}

/**
 * Time-outs for one client's calls. Time is counted in ticks of the event loop, so a stall of Pleat's own
 * counts as one tick however long it is. Ticks in which a long answer is arriving do not count.
 */
export class Watchdog {
  readonly #client: Client;
  readonly #waits = new Set<Wait>();
  readonly #bytesRead = new WeakMap<Redis, number>();
  #timer: NodeJS.Timeout | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  watch<T>(call: Promise<T>, limitMs: number): Promise<T> {
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS);
    return new Promise((resolve, reject) => {
      const wait = { limitMs, reject, silentMs: 0, totalMs: 0 };
      this.#waits.add(wait);
      call.then(resolve, reject).then(() => this.#waits.delete(wait));
    });
  }

  abort(error: Error): void {
    for (const wait of this.#waits) wait.reject(error);
    this.#waits.clear();
    this.#rest();
  }

  #rest(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #tick(): void {
    const silence = this.#isReceiving() ? 0 : TICK_MS;
    for (const wait of this.#waits) {
      wait.silentMs += silence;
      wait.totalMs += TICK_MS;
      if (wait.silentMs <= wait.limitMs && wait.totalMs <= LONGEST_MS) continue;
      this.#waits.delete(wait);
      wait.reject(new Error(`no answer in ${wait.totalMs - TICK_MS} ms`));
    }
    if (this.#waits.size === 0) this.#rest();
  }

  /** Whether every node that owes an answer has sent something since the last tick. */
  #isReceiving(): boolean {
    if (this.#client.status !== 'ready') return false;
    const nodes = this.#client instanceof Cluster ? this.#client.nodes() : [this.#client];
    const owing = nodes.filter((node) => node.commandQueue.length > 0);
    const sending = owing.filter((node) => node.stream.bytesRead > (this.#bytesRead.get(node) ?? 0));
    for (const node of owing) this.#bytesRead.set(node, node.stream.bytesRead);
    return owing.length > 0 && sending.length === owing.length;
  }
}
