import { z } from 'zod';
import type { Wording } from '../config/wording.js';
import type { ToolSpec } from '../formats/format.js';
import { parseJson } from '../support/json.js';
import { isBlank } from '../support/text.js';
import { type Note, titleFrom } from './page.js';

const MEMORY_TOOL = 'save_memory';

/** A lasting fact is short. More than this is a model pasting a document. */
export const NOTE_CHARACTERS = 8000;

/** What the model is told. */
export const ANSWERS = {
  saved: 'Saved.',
  known: 'Already saved.',
  waiting: 'Noted. It is saved once a person accepts it.',
  rejected: 'Not saved: a person has rejected this.',
  full: 'Not saved: too many notes are waiting for review.',
  usage: 'Not saved. Give {"title":"a few words","content":"the fact"}.',
  tooLong: `Not saved: it is over ${NOTE_CHARACTERS} characters. Save one short fact.`,
  secret: 'Not saved: it looks like a key or password.',
  failed: 'Not saved: memory cannot be written now. Do not try again.',
} as const;

const argumentsSchema = z.object({ title: z.string().trim().catch(''), content: z.string().trim() });

export function memoryToolSchema(wording: Wording): ToolSpec {
  const properties = { title: { type: 'string' }, content: { type: 'string' } };
  return { name: MEMORY_TOOL, description: wording.memoryTool, parameters: { type: 'object', properties } };
}

/** What a call asks to save, if it can be understood. Small models often leave out the title. */
export function noteOf(json: string): Note | undefined {
  const { title = '', content = '' } = argumentsSchema.safeParse(parseJson(json)).data ?? {};
  return isBlank(content) ? undefined : { title: isBlank(title) ? titleFrom(content) : title, content };
}
