import { z } from 'zod';
import { readStored, type StoredMessage, storedMessageSchema } from '../formats/index.js';
import { keyOf, sessionSchema } from '../session/session.js';
import { usageSchema } from '../session/usage.js';
import { parseJson } from '../support/json.js';

/** A file that cannot be imported. Its message says why, and quotes none of it. */
export class ArchiveError extends Error {}

const FORMAT = 'pleat-session';
/** Raise it only together with a migration in `readArchive`. */
const VERSION = 1;

/** Whether an archive has a field of its own for this record of a session's folder. */
export const hasOwnField = (name: string): boolean =>
  /^(session|usage|anchors|(checkpoint|chapter|message):.*)$/s.test(name);

function isMessage(stored: StoredMessage): boolean {
  try {
    return readStored(stored) !== undefined;
  } catch {
    return false;
  }
}

const headingSchema = z.object({ format: z.literal(FORMAT), version: z.int().min(1) });
const recordName = z
  .string()
  .regex(/^[\x20-\x7e]{1,512}$/)
  .refine((name) => !hasOwnField(name));

const archiveSchema = z
  .object({
    key: z.string().regex(/^[\w-]{22}$/),
    session: sessionSchema,
    usage: usageSchema,
    /** Each as the JSON text that its client sent, to the byte. Null for one that was damaged in the store. */
    messages: z.array(storedMessageSchema.refine(isMessage, 'it is no chat message').nullable()),
    /** By folder, the links that lead a chat without an id to its session. */
    anchors: z.record(z.string().regex(/^anchor:[\w-]{22}$/), z.string()),
    /** The rest as it is stored: the last prompt, the chart's points, vectors. */
    records: z.record(recordName, z.string()),
  })
  // Its anchors are its tenant's. A session that was rebuilt after damage has no name to check.
  .refine(({ key, session }) => session.id === '' || key === keyOf(session), {
    path: ['key'],
    error: 'it does not belong to this tenant and id',
  })
  .refine(({ messages, usage }) => messages.length === (usage.shelf?.length ?? 0), {
    path: ['messages'],
    error: 'some were added or removed',
  });

export type Archive = z.output<typeof archiveSchema>;

export function writeArchive(archive: Archive): string {
  const json = JSON.stringify({ format: FORMAT, version: VERSION, ...archive }, null, 2);
  // JSON leaves these controls as they are, and a terminal would obey them.
  return `${json.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`)}\n`;
}

export function readArchive(text: string): Archive {
  const json = parseJson(text.trimStart());
  if (json === undefined)
    throw new ArchiveError('It is not JSON, or it is cut short. Only a JSON export can be imported.');
  const heading = headingSchema.safeParse(json).data;
  if (!heading) throw new ArchiveError(`It is no export of a session: those have "format": "${FORMAT}" and a version.`);
  if (heading.version > VERSION) {
    throw new ArchiveError(`It has version ${heading.version}, and this Pleat reads up to ${VERSION}. Upgrade Pleat.`);
  }
  const { data, error } = archiveSchema.safeParse(json);
  if (data) return data;
  const [fault] = error.issues.map(({ path, message }) => `${z.core.toDotPath(path)}: ${message}`);
  throw new ArchiveError(`It is damaged at ${fault}`);
}
