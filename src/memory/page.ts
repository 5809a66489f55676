import { parseDocument, stringify } from 'yaml';
import { isTree, type Tree } from '../config/validate.js';
import { restoreFreeText } from '../config/yaml.js';
import { shortHash } from '../support/hash.js';
import { oneLine } from '../support/text.js';

export interface Note {
  readonly title: string;
  readonly content: string;
}

export type Source = 'model' | 'summary' | 'person';

export interface Page {
  /** From its owner's folder, with forward slashes. */
  readonly path: string;
  readonly title: string;
  readonly tags: readonly string[];
  readonly aliases: readonly string[];
  /** The whole file, with line feeds. */
  readonly text: string;
  /** What follows the front matter, after those of its fields that say something, as "name: value" lines. */
  readonly body: string;
  /** It was saved from a chat, by the model or the summariser, and not written by a person. */
  readonly isFromChat: boolean;
  /** What its front matter gives as `created`. A day alone stands for its start. */
  readonly created: number | undefined;
  /** Changes with the text. */
  readonly version: string;
  readonly modifiedMs: number;
  /** What is wrong with its front matter. */
  readonly fault: string | null;
}

export const EXTENSION = /\.(md|markdown)$/i;

const FRONT_MATTER = /^\s*---[ \t]*\n((?:[^\n]*\n){0,200}?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const HEADING = /^# +(\S.*)/;
/** Front matter that names or dates the page, and is no part of what it says. */
const OWN_FIELDS = new Set(['title', 'aliases', 'tags', 'source', 'created']);
const TITLE_LETTERS = 120;
const TITLE_WORDS = 8;

/** One line that is short enough for a title. */
export function asTitle(text: string): string {
  return [...oneLine(text).slice(0, 2 * TITLE_LETTERS)].slice(0, TITLE_LETTERS).join('');
}

/** For a fact that came without one: its subject, or its first words. */
export function titleFrom(fact: string): string {
  const [subject = ''] = asTitle(fact).split(/: |：/);
  return subject
    .split(' ')
    .slice(0, TITLE_WORDS)
    .join(' ')
    .replace(/[.,;。]$/, '');
}

/** Undefined if they are not "name: value" lines. */
function fieldsOf(yaml: string): Tree | undefined {
  try {
    const document = parseDocument(yaml, { schema: 'failsafe', logLevel: 'error' });
    restoreFreeText(document, yaml);
    // Throws for a value that holds itself, through an alias.
    const values: unknown = JSON.parse(JSON.stringify(document.toJS() || {}));
    if (document.errors.length > 0 || !isTree(values)) return undefined;
    return Object.fromEntries(Object.entries(values).map(([key, value]) => [key.toLowerCase(), value]));
  } catch {
    return undefined;
  }
}

function listOf(value: unknown): string[] {
  const items: unknown[] = typeof value === 'string' ? value.split(',') : Array.isArray(value) ? value : [];
  return items.flatMap((item) => (typeof item === 'string' && asTitle(item)) || []);
}

function wordsOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(wordsOf).join(', ');
  return isTree(value) ? linesOf(value).join('; ') : `${value ?? ''}`.trim();
}

function linesOf(fields: Tree): string[] {
  return Object.entries(fields).flatMap(([name, value]) => (wordsOf(value) ? `${name}: ${wordsOf(value)}` : []));
}

function timeIn(date: string): number | undefined {
  return (
    (/^\d{4}-\d\d-\d\d[T ]/.test(date) && Date.parse(date)) || Date.parse(`${date.slice(0, 10)}T00:00`) || undefined
  );
}

export const fileNameOf = (path: string): string => path.replace(/.*\//, '').replace(EXTENSION, '');

/** Any text is a page. Front matter that cannot be read stays in the body, so nothing is lost. */
export function parsePage(path: string, source: string, modifiedMs: number): Page {
  const text = source.replace(/\r\n?/g, '\n');
  const front = FRONT_MATTER.exec(text);
  const fields = front ? fieldsOf(front[1] ?? '') : {};
  const body = text.slice(front && fields ? front[0].length : 0).trim();
  const given = typeof fields?.title === 'string' ? fields.title.trim() : '';
  const title = given || HEADING.exec(body)?.[1] || fileNameOf(path);
  const said = Object.fromEntries(Object.entries(fields ?? {}).filter(([name]) => !OWN_FIELDS.has(name)));
  return {
    path,
    title: asTitle(title.normalize('NFC')),
    tags: listOf(fields?.tags),
    aliases: listOf(fields?.aliases),
    text,
    body: `${linesOf(said).join('\n')}\n\n${body}`.trim(),
    isFromChat: /^source:\s*["']?(model|summary)\b/im.test(front?.[1] ?? ''),
    created: timeIn(String(fields?.created)),
    version: shortHash(text),
    modifiedMs,
    fault: fields ? null : 'Its front matter is not "name: value" lines, so it is read as text.',
  };
}

/** A whole page under another title, with the rest of its front matter. Undefined if it has none that can be read. */
function retitled({ title, content }: Note): string | undefined {
  const [front = '', own = ''] = FRONT_MATTER.exec(content) ?? [];
  const yaml = stringify({ title: asTitle(title) }, { lineWidth: 0 }) + own.replace(/^title:.*\n(?:[ \t].*\n)*/gim, '');
  const isReadable = Object.keys(fieldsOf(own) ?? {}).length > 0 && fieldsOf(yaml) !== undefined;
  return isReadable ? `---\n${yaml}---\n\n${content.slice(front.length).trim()}\n` : undefined;
}

export function formatPage({ title, content }: Note, source: Source, atMs: number): string {
  const whole = source === 'person' && retitled({ title, content });
  if (whole) return whole;
  const fields = { title: asTitle(title), source, created: new Date(atMs).toISOString() };
  return `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${content.trim()}\n`;
}

/** The page's text with another time of creation. Undefined if it gives none. */
export function redated({ text, created }: Page, atMs: number): string | undefined {
  return created === undefined ? undefined : text.replace(/^created:.*/im, `created: ${new Date(atMs).toISOString()}`);
}
