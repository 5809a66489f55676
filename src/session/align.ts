import type { Message } from '../transcript/message.js';
import { isLost } from './lost.js';

/** The newest stored messages may have been regenerated or edited since. */
const UNSETTLED = 2;
/** An overlap this long is no accident, wherever it ends. */
const SURE_OVERLAP = 6;

function overlapAt(stored: readonly Message[], sent: readonly Message[], offset: number): number {
  let length = 0;
  const agrees = (message: Message | undefined): boolean => message?.hash === sent[length]?.hash || isLost(message);
  while (length < sent.length && agrees(stored[offset + length])) length++;
  return length;
}

/** How many of the oldest stored messages the client has dropped: 0 unless what it sends goes on from them. */
export function droppedCount(stored: readonly Message[], sent: readonly Message[]): number {
  let best = { offset: 0, overlap: overlapAt(stored, sent, 0) };
  for (let offset = 1; offset < stored.length - best.overlap; offset++) {
    const overlap = overlapAt(stored, sent, offset);
    const reachesEnd = overlap >= 2 && offset + overlap >= stored.length - UNSETTLED;
    if (overlap > best.overlap && (reachesEnd || overlap >= SURE_OVERLAP)) best = { offset, overlap };
  }
  return best.offset;
}

/**
 * Whether a request is the session's conversation, and not a side request under the same id, such as
 * one for a title. An unrelated chat takes the session over once it is the longer of the two.
 */
export function isMainLine(stored: readonly Message[], sent: readonly Message[]): boolean {
  if (sent.length >= stored.length) return true;
  const shared = overlapAt(stored, sent, 0);
  if (shared === sent.length) return shared >= stored.length - UNSETTLED;
  return shared >= 2 || sent.filter((message, index) => message.hash === stored[index]?.hash).length >= 2;
}
