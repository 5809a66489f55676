/** A session's last prompt, as every view of what was sent reads it. */

import type { ChatRequest } from '../formats/format.js';
import { formatNamed } from '../formats/index.js';
import type { Message } from '../messages/message.js';
import { isLost } from '../session/align.js';
import { type LastPrompt, openPrompt, type PromptStorage } from '../session/last-prompt.js';
import type { Opened } from '../session/sessions.js';
import { entriesOf, LATER, matched, type Status, UNRECORDED } from '../session/statuses.js';

/** The request passed the limits when it came, and Pleat may have added to it since. */
const NO_LIMITS = { messages: Infinity, nesting: Infinity, values: Infinity };

export interface Sent extends Omit<LastPrompt, 'body'> {
  /** Undefined if it is damaged. */
  readonly body: string | undefined;
}

/** Undefined if no prompt is stored. */
export async function readSent(storage: PromptStorage, opened: Opened, tries = 3): Promise<Sent | undefined> {
  const prompt = await openPrompt(storage, opened);
  const body = await prompt?.body();
  // The next prompt may have been stored between the two readings.
  if (prompt && body === undefined && tries > 1) return readSent(storage, opened, tries - 1);
  return prompt && { ...prompt, body };
}

/** The body as its server read it. Undefined if it is damaged. */
export async function requestIn(sent: Sent | undefined): Promise<ChatRequest | undefined> {
  return sent?.body ? formatNamed(sent.format).readRequest(Buffer.from(sent.body), NO_LIMITS) : undefined;
}

export interface Presence {
  readonly status: Status;
  /** How many notes of the client's stood before it. */
  readonly notesBefore: number;
}

/** What the last prompt held of each message of the transcript as it is now, which a command may have changed. */
export function presencesOf(
  prompt: Omit<LastPrompt, 'body'> | undefined,
  { usage }: Opened,
  transcript: readonly Message[],
): Presence[] {
  const others = prompt || usage.totals.requests === 0 ? LATER : UNRECORDED;
  const notes = new Map<number | undefined, number>();
  for (const at of prompt?.notes ?? []) notes.set(at, 1 + (notes.get(at) ?? 0));
  const entries = matched(transcript.slice(0, usage.shelf?.received), prompt ? entriesOf(prompt.ledger) : []);
  return transcript.map((message, at) => ({
    status: entries[at]?.status ?? (isLost(message) ? UNRECORDED : others),
    notesBefore: notes.get(entries[at]?.index) ?? 0,
  }));
}
