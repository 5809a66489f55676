/** What the last prompt held of each message, and which messages those were. */

import { z } from 'zod';
import type { Message } from '../messages/message.js';
import { type Range, rangesOf } from '../messages/range.js';

export const statusSchema = z.discriminatedUnion('extent', [
  z.object({
    extent: z.enum(['whole', 'part']),
    reason: z
      .enum(['kept', 'shortened', 'digest', 'recalled', 'lookedUp', 'repeated'])
      .describe('`kept` and `shortened` stand in their own place. The others are quoted elsewhere in the prompt.'),
  }),
  z.object({
    extent: z.literal('none'),
    reason: z
      .enum(['summary', 'folded', 'policy', 'client', 'person', 'refused', 'later'])
      .describe(
        '`folded`: with no summary. `client`: it did not send it. `person`: left it out. `later`: new or changed since.',
      ),
  }),
  z.object({ extent: z.literal('unknown'), reason: z.literal('unrecorded') }),
]);

export type Status = Readonly<z.output<typeof statusSchema>>;

export const KEPT: Status = { extent: 'whole', reason: 'kept' };
export const LATER: Status = { extent: 'none', reason: 'later' };
export const UNRECORDED: Status = { extent: 'unknown', reason: 'unrecorded' };

export const isInPlace = ({ reason }: Status): boolean => reason === 'kept' || reason === 'shortened';

export const ledgerSchema = z.object({
  /** Two short hashes for each message of the transcript as it then was: of its JSON, and of what it says. */
  hashes: z.string(),
  /** So many messages in a row have this status. */
  runs: z.array(z.tuple([z.int().min(1), statusSchema])),
});

export type Ledger = z.output<typeof ledgerSchema>;

/** Only messages of one chat are compared, and mostly at one place. */
const HASH = 4;

export function ledgerOf(transcript: readonly Message[], statusAt: (index: number) => Status): Ledger {
  const runs: Ledger['runs'] = [];
  let hashes = '';
  for (const [index, { id, hash }] of transcript.entries()) {
    const [last, status] = [runs.at(-1), statusAt(index)];
    if (last?.[1].extent === status.extent && last[1].reason === status.reason) last[0]++;
    else runs.push([1, status]);
    hashes += id.slice(0, HASH) + hash.slice(0, HASH);
  }
  return { hashes, runs };
}

interface Entry {
  readonly index: number;
  readonly status: Status;
  readonly id: string;
  readonly hash: string;
}

export function entriesOf({ hashes, runs }: Ledger): Entry[] {
  const statuses = runs.flatMap(([count, status]) => Array<Status>(Math.min(count, hashes.length)).fill(status));
  return statuses.map((status, index) => {
    const at = 2 * HASH * index;
    return { index, status, id: hashes.slice(at, at + HASH), hash: hashes.slice(at + HASH, at + 2 * HASH) };
  });
}

/**
 * The entry of each message, in order, or undefined for one that is new. Either hash will do: a client may move a
 * cache mark, and Pleat may have read a note in a message as no part of what it says.
 */
export function matched(messages: readonly Message[], entries: readonly Entry[]): (Entry | undefined)[] {
  const isSame = (message: Message | undefined, entry: Entry | undefined): boolean =>
    !!message && !!entry && (message.id.startsWith(entry.id) || message.hash.startsWith(entry.hash));
  const known = new Set(entries.flatMap(({ id, hash }) => [id, hash]));
  let next = 0;
  return messages.map((message, at) => {
    if (isSame(message, entries[next])) return entries[next++];
    // It was edited, perhaps into the words of a later one.
    if (isSame(messages[at + 1], entries[next + 1]) && isSame(messages[at + 2], entries[next + 2])) {
      next++;
      return undefined;
    }
    if (!known.has(message.id.slice(0, HASH)) && !known.has(message.hash.slice(0, HASH))) return undefined;
    const found = entries.findIndex((entry, place) => place > next && isSame(message, entry));
    if (found >= 0) next = found + 1;
    return entries[found];
  });
}

export function rangesWhere(statuses: readonly Status[], holds: (status: Status) => boolean): Range[] {
  return rangesOf(statuses.flatMap((status, index) => (holds(status) ? index : [])));
}
