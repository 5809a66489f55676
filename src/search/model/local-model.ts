import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import type { Logger } from 'pino';
import type { Settings } from '../../config/schema.js';
import { backoffMs } from '../../support/numbers.js';
import type { Embed, Embedder } from '../vectors.js';
import { DEFAULT_MODEL, download, weightsIn } from './files.js';
import type { ThreadData } from './thread.js';

const PAUSE_MS = { first: 60_000, longest: 3_600_000 } as const;
const PROGRESS_STEPS = 5;
/** V8 then optimises only the runtime's hottest functions. Optimising the rest takes 190 MB and gains no speed. */
const WASM_FLAG = '--wasm-tiering-budget=100000000';

interface Job {
  readonly resolve: (vector: number[]) => void;
  readonly reject: (error: unknown) => void;
  readonly isAwaited: boolean;
}

/** Where search by meaning gets its vectors. */
export function embeddingSource({ embeddingModel }: Pick<Settings, 'embeddingModel'>): 'local' | 'upstream' | 'none' {
  if (embeddingModel === null) return 'local';
  return embeddingModel.toLowerCase() === 'none' ? 'none' : 'upstream';
}

/** The embedding model that Pleat runs itself, in a thread. Nothing is fetched or started until `load`. */
export class LocalModel {
  readonly embedder: Embedder;
  /** Why the last try to load it failed. */
  fault: string | undefined;
  readonly #folder: string | undefined;
  readonly #log: Logger;
  readonly #closing = new AbortController();
  /** In the order in which the thread answers. */
  readonly #jobs: Job[] = [];
  #thread: Worker | undefined;
  #loading: Promise<boolean> | undefined;
  #isLoaded = false;
  #failures = 0;
  #pausedUntil = 0;

  constructor({ embeddingDir }: Pick<Settings, 'embeddingDir'>, log: Logger) {
    this.#folder = embeddingDir === null ? undefined : resolve(embeddingDir);
    this.#log = log;
    const local = { isLoaded: () => this.#isLoaded, load: () => this.load() };
    this.embedder = { model: this.#folder ?? DEFAULT_MODEL.repository, embed: this.#embed, local };
  }

  /** Whether it can be used. It never fails, and after a failure it is not tried again for a while. */
  async load(): Promise<boolean> {
    if (Date.now() < this.#pausedUntil || this.#closing.signal.aborted) return false;
    this.#loading ??= this.#start().then(
      () => true,
      (error: unknown) => this.#stop(error),
    );
    return this.#loading;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#thread?.terminate();
    await this.#loading;
  }

  /** One text at a time, so that a query waits for one passage and not for a batch. */
  readonly #embed: Embed = async (texts, signal) => {
    const vectors: number[][] = [];
    for (const text of texts) {
      signal.throwIfAborted();
      vectors.push(await this.#ask(text, texts.length === 1));
    }
    return vectors;
  };

  /** Only a job that a caller waits for keeps the process alive. A batch is background work. */
  #ask(text: string, isAwaited: boolean): Promise<number[]> {
    return new Promise((resolve, reject) => {
      if (!this.#thread) throw new Error('The embedding model is not running.');
      this.#jobs.push({ resolve, reject, isAwaited });
      if (isAwaited) this.#thread.ref();
      this.#thread.postMessage(text);
    });
  }

  async #start(): Promise<void> {
    const folder = this.#folder ?? (await this.#download());
    this.#closing.signal.throwIfAborted();
    const workerData: ThreadData = { folder, weights: weightsIn(folder) };
    setFlagsFromString(WASM_FLAG);
    const thread = new Worker(new URL('./thread.js', import.meta.url), { workerData, execArgv: [] });
    this.#thread = thread;
    let fault: unknown = new Error('its thread ended');
    thread.on('message', (vector: number[]) => {
      this.#jobs.shift()?.resolve(vector);
      if (!this.#jobs.some(({ isAwaited }) => isAwaited)) thread.unref();
    });
    thread.once('error', (error) => {
      fault = error;
    });
    thread.once('exit', () => {
      this.#thread = undefined;
      for (const { reject } of this.#jobs.splice(0)) reject(fault);
      if (this.#isLoaded) this.#stop(fault);
    });
    await this.#ask('A first text shows that the model works.', true);
    [this.#isLoaded, this.fault] = [true, undefined];
    this.#log.info({ model: this.embedder.model }, 'The embedding model is loaded');
  }

  #download(): Promise<string> {
    let shown = -1;
    const onProgress = (bytes: number, total: number): void => {
      const step = Math.floor((PROGRESS_STEPS * bytes) / total);
      if (step === shown) return;
      shown = step;
      const progress = `${(100 * step) / PROGRESS_STEPS}% of ${Math.round(total / 1e6)} MB`;
      this.#log.info({ model: this.embedder.model }, `Downloading the embedding model: ${progress}`);
    };
    return download(DEFAULT_MODEL, { env: process.env, signal: this.#closing.signal, onProgress });
  }

  #stop(error: unknown): false {
    const pauseMs = backoffMs(++this.#failures, PAUSE_MS.first, PAUSE_MS.longest);
    [this.#isLoaded, this.#loading, this.#pausedUntil] = [false, undefined, Date.now() + pauseMs];
    this.fault = error instanceof Error ? error.message || error.name : String(error);
    if (!this.#closing.signal.aborted) {
      this.#log.warn(
        { cause: this.fault, pauseMs },
        'The embedding model cannot be loaded, so search goes by words for now',
      );
    }
    return false;
  }
}
