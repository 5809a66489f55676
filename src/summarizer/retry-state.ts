import type { ChapterContent } from '../compaction/chapter.js';
import type { Range } from '../messages/range.js';
import { backoffMs } from '../support/numbers.js';

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 60_000;

/** How one session's summaries are going for one fold. */
export class RetryState {
  /** The end of that fold. A later one is a new trigger. */
  readonly foldEnd: number | undefined;
  /** Pieces that are done, so that work which a chat interrupts goes on where it stopped. */
  readonly progress: Map<string, ChapterContent>;
  /** Ranges that the model fails on although it wrote others. They must not hold up the rest. */
  readonly skipped: Range[] = [];
  /** The range of the chapter that is being written. */
  trying: Range | undefined;
  hasGivenUp = false;
  #hasWritten = false;
  #failures = 0;

  constructor(foldEnd: number | undefined, progress = new Map<string, ChapterContent>()) {
    this.foldEnd = foldEnd;
    this.progress = progress;
  }

  succeed(): void {
    this.#hasWritten = true;
    this.#failures = 0;
  }

  /** How long to wait before the next try. Undefined once the retries are spent. */
  fail(retries: number, askedMs: number): number | undefined {
    const pause = Math.max(backoffMs(++this.#failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), askedMs);
    if (this.#failures <= retries) return Math.min(pause, LONGEST_RETRY_MS);
    this.#failures = 0;
    this.progress.clear();
    return undefined;
  }

  /** After the last retry. True if the fault seems to be the range's, so that there is a point in going on. */
  skip(): boolean {
    const goesOn = this.#hasWritten && this.trying !== undefined;
    if (this.trying && goesOn) this.skipped.push(this.trying);
    this.#hasWritten = false;
    this.hasGivenUp = !goesOn;
    return goesOn;
  }
}
