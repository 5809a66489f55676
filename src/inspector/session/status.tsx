import type { VNode } from 'preact';
import { wordsFor } from '../../admin/status-words.js';
import type { Status } from '../../session/statuses.js';

const TINTS = { whole: 'badge good', part: 'badge warn', none: 'badge', unknown: 'badge' } as const;

/** How much of a message the last prompt held, and why. */
export function StatusBadge({ status }: { status: Status }): VNode {
  return <span class={TINTS[status.extent]}>{wordsFor(status)}</span>;
}
