import type { EventEmitter } from 'node:events';

/** One chat request, without any of its text. */
export interface Activity {
  readonly at: number;
  /** Null for a request that belongs to no session. */
  readonly session: { readonly key: string; readonly id: string } | null;
  readonly model: string;
  readonly policy: string;
  readonly mode: string;
  readonly window: number | null;
  readonly tokensIn: number;
  readonly tokensSent: number;
  readonly folded: boolean;
  readonly recalled: boolean;
  readonly toolRounds: number;
  readonly warnings: readonly string[];
  /** From the request's arrival until it was forwarded. */
  readonly addedMs: number;
}

/** What the log, the metrics and the inspector hear of. */
export type Events = EventEmitter<{
  /** A request is over. It has no activity if it was refused before it had a plan. */
  request: [status: number, activity: Activity | undefined];
  summary: [outcome: 'written' | 'failed'];
  storeError: [];
  sessionDeleted: [key: string];
}>;
