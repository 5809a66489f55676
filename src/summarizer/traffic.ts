import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** The chats that one server is answering, so that background work can stay out of their way. */
export class Traffic {
  readonly #events = new EventEmitter<{ quiet: [] }>();
  #chats = 0;
  #quietSince = 0;
  #interruption: AbortController | undefined;

  /** Aborts the background work. Returns what to call when the chat is over. */
  begin(): () => void {
    this.#chats++;
    this.#interruption?.abort();
    this.#interruption = undefined;
    return () => {
      this.#quietSince = performance.now();
      if (--this.#chats === 0) this.#events.emit('quiet');
    };
  }

  /** Waits until no chat has run for `ms`. The signal that it gives is aborted by the next one. */
  async idle(ms: number, stop: AbortSignal): Promise<AbortSignal> {
    for (;;) {
      const left = this.#quietSince + ms - performance.now();
      if (this.#chats > 0) await once(this.#events, 'quiet', { signal: stop });
      else if (left > 0) await sleep(left, undefined, { signal: stop });
      else break;
    }
    this.#interruption ??= new AbortController();
    return this.#interruption.signal;
  }
}
