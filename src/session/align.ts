import { textMessage } from '../formats/index.js';
import { namedHash } from '../messages/fingerprint.js';
import { type Message, spokenText } from '../messages/message.js';
import { sum } from '../support/numbers.js';

/** The newest stored messages may have been regenerated or edited since. */
export const UNSETTLED = 2;
/** An overlap this long need not reach the end of what is stored. */
const LONG_OVERLAP = 6;
/** The text that two chats must share to be one. A message counts up to a limit, since a long one may be canned. */
const PROOF_BYTES = { all: 200, each: 100 };

const LOST = '[This message was damaged in the store.]';
const [QUESTION, ANSWER] = [textMessage('user', LOST), textMessage('assistant', LOST)];

/** What stands for a damaged message, in a role that may follow the one before it. Every format takes it. */
export function lostAfter(before: Message | undefined): Message {
  return before === undefined || before.role === 'assistant' ? QUESTION : ANSWER;
}

export const isLost = (message: Message | undefined): boolean => message === QUESTION || message === ANSWER;

function overlapAt(stored: readonly Message[], sent: readonly Message[], offset: number): number {
  let length = 0;
  const agrees = (old: Message | undefined, now: Message | undefined): boolean =>
    old !== undefined && now !== undefined && (isLost(old) || namedHash(old) === namedHash(now));
  while (agrees(stored[offset + length], sent[length])) length++;
  return length;
}

/** Whether these messages say too much to be stock phrases that any two chats may share. */
function isProof(messages: readonly Message[]): boolean {
  const distinct = new Map(messages.map((message) => [message.hash, message]));
  const bytesOf = (message: Message): number => Math.min(PROOF_BYTES.each, Buffer.byteLength(spokenText(message)));
  return sum(distinct.values(), bytesOf) >= PROOF_BYTES.all;
}

/** How many of the oldest stored messages the client has dropped: 0 unless what it sends goes on from them. */
export function droppedCount(stored: readonly Message[], sent: readonly Message[]): number {
  let best = { offset: 0, overlap: overlapAt(stored, sent, 0) };
  for (let offset = 1; offset < stored.length - best.overlap; offset++) {
    const overlap = overlapAt(stored, sent, offset);
    const reachesEnd = overlap >= 2 && offset + overlap >= stored.length - UNSETTLED;
    if (overlap > best.overlap && (reachesEnd || overlap >= LONG_OVERLAP)) best = { offset, overlap };
  }
  return best.offset > 0 && isProof(sent.slice(0, best.overlap)) ? best.offset : 0;
}

/**
 * Whether a request is the session's conversation, and not a side request under the same id, such as
 * one for a title. An unrelated chat takes the session over once it is the longer of the two.
 */
export function isMainLine(stored: readonly Message[], sent: readonly Message[]): boolean {
  if (sent.length >= stored.length) return true;
  const shared = overlapAt(stored, sent, 0);
  // A request for a title may hold just the first message. A longer start of the chat asks for a reply again.
  if (shared === sent.length) return shared >= Math.min(2, stored.length - UNSETTLED);
  return shared >= 2 || sent.filter((message, index) => message.hash === stored[index]?.hash).length >= 2;
}
