import { chapterSchema } from '../compaction/chapter.js';
import { decode, encode } from './encoding.js';
import { newSession, type Session, sessionSchema } from './session.js';
import { restoreAll, transcriptHeadOf } from './transcripts.js';
import { UNUSED, type Usage } from './usage.js';

/** What the rest of a session's folder can tell, when a record that lists it is damaged. */

type Records = ReadonlyMap<string, string>;

/** The record with a second copy of what only the `session` record holds: its name, and a person's pins and choices. */
export const BACKUP = 'backup';
const backupSchema = sessionSchema.omit({ checkpoints: true, chapters: true });

export function backupOf({ checkpoints, chapters, ...rest }: Session): string {
  return encode(rest);
}

/** Chapters may hold a person's work, and need no list to be trusted: each proves its own range. */
export function salvageSession(records: Records): Session {
  const texts = [...records].flatMap(([name, text]) => (name.startsWith('chapter:') ? [text] : []));
  return {
    ...newSession('', ''),
    ...decode(backupSchema, records.get(BACKUP)),
    chapters: texts.flatMap((text) => decode(chapterSchema, text) ?? []),
  };
}

/** A session that was salvaged without a backup has lost its name, until a request brings it. */
export function isSalvaged({ id }: Session): boolean {
  return id === '';
}

/** The counts are lost, but not the messages, of which a client may have dropped the oldest. */
export async function salvageUsage(records: Records): Promise<Usage> {
  const messages = await restoreAll(records);
  const reply = messages.at(-1)?.role === 'assistant' ? messages.pop() : undefined;
  return { ...UNUSED, shelf: messages.length > 0 ? transcriptHeadOf(messages, reply) : null };
}
