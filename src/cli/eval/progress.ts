import type { WriteStream } from 'node:tty';

const BAR_CELLS = 24;
const REDRAW_MS = 100;

/** One line that redraws itself, on a terminal only. */
export class ProgressBar {
  readonly #stream: WriteStream;
  #drawnAt = Number.NEGATIVE_INFINITY;

  constructor(stream: WriteStream) {
    this.#stream = stream;
  }

  show(done: number, total: number, label: string): void {
    if (performance.now() - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = performance.now();
    const bar = '#'.repeat(Math.floor((BAR_CELLS * done) / total)).padEnd(BAR_CELLS, '-');
    this.#draw(`[${bar}] ${done}/${total} ${label}`);
  }

  clear(): void {
    this.#draw('');
  }

  #draw(line: string): void {
    if (!this.#stream.isTTY) return;
    this.#stream.cursorTo(0);
    // A line that wraps could not be drawn over.
    this.#stream.write(line.slice(0, (this.#stream.columns || 80) - 1));
    this.#stream.clearLine(1);
  }
}
