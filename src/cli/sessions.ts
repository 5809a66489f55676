import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { InvalidArgumentError } from 'commander';
import { exportJson, exportMarkdown, importJson, SessionExists } from '../admin/archive.js';
import { ArchiveError } from '../admin/archive-file.js';
import { deleteSession, findSessions, listSessions } from '../admin/catalogue.js';
import type { Chapter } from '../compaction/chapter.js';
import { causeOf, readInput } from '../config/files.js';
import { label, outerFirst } from '../messages/range.js';
import type { Opened } from '../session/sessions.js';
import { type SessionStorage, sessionStorage } from '../session/storage.js';
import { Cache } from '../support/cache.js';
import { silentLog } from '../support/log.js';
import { grouped } from '../support/numbers.js';
import { configFor, wholeNumber, withSettingFlags, withStore } from './options.js';
import { harmless, harmlessLine, table } from './terminal.js';

/** A session in a list. */
interface Entry {
  readonly id: string;
  readonly key: string;
  readonly tenant: string;
  readonly title: string;
  readonly model: string | null;
  readonly messages: number;
  readonly requests: number;
  readonly lastUsedAt: string;
}

const TITLE_CHARACTERS = 48;

/** Local time, as 2026-03-01 14:05. */
const timeOf = (at: number | string): string =>
  new Date(at).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' });

function nameOf({ session }: Opened): string {
  return harmlessLine(`the session "${session.id}" of the tenant "${session.tenant}"`);
}

function entryOf({ key, session, usage }: Opened): Entry {
  return {
    id: session.id,
    key,
    tenant: session.tenant,
    title: usage.title,
    model: usage.latest?.model ?? null,
    messages: usage.shelf?.length ?? 0,
    requests: usage.totals.requests,
    lastUsedAt: new Date(usage.lastUsedAt || session.createdAt).toJSON(),
  };
}

function listOf(sessions: readonly Opened[]): string {
  const rows = sessions
    .map(entryOf)
    .map(({ id, key, tenant, lastUsedAt, messages, title }) => [
      id || key,
      tenant,
      timeOf(lastUsedAt),
      grouped(messages),
      [...title].slice(0, TITLE_CHARACTERS).join(''),
    ]);
  return table([['ID', 'TENANT', 'LAST USED', 'MESSAGES', 'TITLE'], ...rows]);
}

function latestRows({ session, usage: { latest } }: Opened): string[][] {
  if (!latest) return [];
  const { model, policy, profile, window, promptTokens, completionTokens, checkpoint } = latest;
  const used = grouped(promptTokens + completionTokens);
  const folds = session.checkpoints.find(({ id }) => id === checkpoint)?.folds ?? [];
  return [
    ['Model', model],
    ['Mode', `${profile} (policy ${policy})`],
    ['Context', window === null ? `${used} tokens, in an unknown window` : `${used} of ${grouped(window)} tokens`],
    ['Folded', folds.map(label).join(', ') || 'nothing'],
  ];
}

function summaryOf(chapter: Chapter): string {
  const { kind, title, story, origin, draft } = chapter;
  const notes = `${origin === 'person' ? ' (by a person)' : ''}${draft ? ' (draft)' : ''}`;
  const heading = `${kind === 'arc' ? 'Arc' : 'Chapter'} ${label(chapter)}${notes}${title && `: ${harmlessLine(title)}`}`;
  return `${heading}\n${harmless(story).replace(/^/gm, '  ')}`;
}

function detailsOf(opened: Opened): string {
  const { id, key, tenant, title, messages, requests, lastUsedAt } = entryOf(opened);
  const { tokensIn, tokensSent } = opened.usage.totals;
  const rows = [
    ['Session', id],
    ['Key', key],
    ['Tenant', tenant],
    ['Title', title],
    ['Last used', timeOf(lastUsedAt)],
    ['Messages', `${grouped(messages)} stored`],
    ['Requests', `${grouped(requests)}, with ${grouped(tokensIn)} tokens received and ${grouped(tokensSent)} sent`],
    ...latestRows(opened),
  ];
  const chapters = opened.session.chapters.toSorted(outerFirst);
  return [table(rows), ...chapters.map(summaryOf)].join('\n\n');
}

interface Choice {
  readonly tenant?: string;
}

function withSessions(command: Command, work: (storage: SessionStorage) => Promise<void>): Promise<void> {
  return withStore(configFor(command).settings, (store) => work(sessionStorage(store, new Cache(), silentLog())));
}

function noSuch({ store }: SessionStorage, name: string, { tenant }: Choice): Error {
  const whose = tenant === undefined ? '' : ` of the tenant "${tenant}"`;
  return new Error(
    harmlessLine(`There is no session "${name}"${whose} in ${store.description}. See: pleat sessions list`),
  );
}

async function theOne(storage: SessionStorage, name: string, { tenant }: Choice): Promise<Opened> {
  const named = await findSessions(storage, name);
  const found = named.filter(({ session }) => tenant === undefined || session.tenant === tenant);
  if (!found[0]) throw noSuch(storage, name, { tenant });
  if (found.length === 1) return found[0];
  const choices = table([['TENANT', 'KEY'], ...found.map(({ key, session }) => [session.tenant, key])]);
  throw new Error(
    `${found.length} tenants have a session "${harmlessLine(name)}". Add --tenant, or give its key.\n${choices}`,
  );
}

function list(options: { readonly limit: number; readonly json?: boolean }, command: Command): Promise<void> {
  return withSessions(command, async (storage) => {
    const { limit, json } = options;
    const found = await listSessions(storage, 0, limit);
    // What is left to replace in JSON are the controls that it does not escape.
    if (json) console.log(harmless(JSON.stringify(found.map(entryOf), null, 2)));
    else console.log(found.length > 0 ? listOf(found) : `There are no sessions in ${storage.store.description}.`);
    if ((await storage.store.recent(limit, 1)).length > 0) console.error('There are more. Raise --limit to see them.');
  });
}

function show(name: string, choice: Choice, command: Command): Promise<void> {
  return withSessions(command, async (storage) => console.log(detailsOf(await theOne(storage, name, choice))));
}

function exportOne(
  name: string,
  { format, output, ...choice }: Choice & { readonly format?: string; readonly output?: string },
  command: Command,
): Promise<void> {
  return withSessions(command, async (storage) => {
    const opened = await theOne(storage, name, choice);
    const isMarkdown = format ? format === 'markdown' : /\.(md|markdown)$/i.test(output ?? '');
    const exported = await (isMarkdown ? exportMarkdown : exportJson)(storage, opened.key);
    if (exported === undefined) throw noSuch(storage, name, choice);
    const text = isMarkdown ? harmless(exported) : exported;
    if (output === undefined || output === '-') return console.log(text.trimEnd());
    await writeFile(output, text, { mode: 0o600 });
    console.log(`Exported ${nameOf(opened)} to ${output}.`);
  });
}

async function importOne(file: string, options: { replace?: boolean }, command: Command): Promise<void> {
  const refusal = (cause: string): Error =>
    new Error(harmlessLine(`Cannot import ${file === '-' ? 'standard input' : file}. ${cause}`));
  const text = await readInput(file).catch((error: unknown) => {
    throw refusal(`${causeOf(error).replace(/^./, (first) => first.toUpperCase())}.`);
  });
  await withSessions(command, async (storage) => {
    const opened = await importJson(storage, text, options).catch((error: unknown) => {
      if (!(error instanceof ArchiveError)) throw error;
      throw refusal(error instanceof SessionExists ? `${error.message} Add --replace to overwrite it.` : error.message);
    });
    console.log(`Imported ${nameOf(opened)} into ${storage.store.description}.`);
  });
}

function deleteOne(name: string, choice: Choice, command: Command): Promise<void> {
  return withSessions(command, async (storage) => {
    const opened = await theOne(storage, name, choice);
    await deleteSession(storage, opened.key);
    console.log(`Deleted ${nameOf(opened)}.`);
  });
}

function formatName(text: string): string {
  const name = text.toLowerCase().replace(/^md$/, 'markdown');
  if (name !== 'json' && name !== 'markdown') throw new InvalidArgumentError('Allowed: json, markdown.');
  return name;
}

/** One key in 64 starts with a hyphen, and would be read as options. No option has that shape, so it goes after `--`. */
export function withKeyLast(words: readonly string[]): readonly string[] {
  const isKey = (word: string, at: number): boolean =>
    /^-[\w-]{21}$/.test(word) && !/^(-\w|--[a-z-]+)$/.test(words[at - 1] ?? '');
  const at = words.includes('sessions') && !words.includes('--') ? words.findIndex(isKey) : -1;
  return at < 0 ? words : [...words.toSpliced(at, 1), '--', ...words.slice(at, at + 1)];
}

export function addSessionsCommand(program: Command): void {
  const sessions = program.command('sessions').description('list, show, export, import or delete sessions');
  const add = (name: string, description: string): Command =>
    withSettingFlags(sessions.command(name).description(description), 'data-dir', 'redis-url');
  const addForOne = (name: string, description: string): Command =>
    add(name, description)
      .argument('<session>', 'its id or key; put -- before an id that starts with a hyphen')
      .option('--tenant <name>', 'whose session, where several tenants use the id');

  add('list', 'list the sessions, the newest first')
    .option('-n, --limit <number>', 'how many', wholeNumber, 50)
    .option('--json', 'print JSON')
    .action(list);

  addForOne('show', "show a session's usage, folds and summaries").action(show);

  addForOne('export', 'write a session as JSON to import, or as Markdown to read')
    .option('-f, --format <name>', 'json, or markdown (default: json, unless the file ends in .md)', formatName)
    .option('-o, --output <file>', 'the file to write (default: standard output)')
    .action(exportOne);

  add('import', 'store a session that was exported as JSON')
    .argument('<file>', 'the export, or - for standard input')
    .option('--replace', 'overwrite the session if it is there')
    .action(importOne);

  addForOne('delete', 'delete a session, with all that was stored for it').action(deleteOne);
}
