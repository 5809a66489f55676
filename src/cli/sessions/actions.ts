import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { exportJson, exportMarkdown, importJson, SessionExists } from '../../admin/archive.js';
import { ArchiveError } from '../../admin/archive-file.js';
import { deleteSession, findSessions, listSessions } from '../../admin/catalogue.js';
import { causeOf, readInput } from '../../config/files.js';
import type { Opened } from '../../session/sessions.js';
import { type SessionStorage, sessionStorage } from '../../session/storage.js';
import { Cache } from '../../support/cache.js';
import { silentLog } from '../../support/log.js';
import { configFor, withStore } from '../options.js';
import { harmless, oneLine, table } from '../terminal.js';
import { detailsOf, entryOf, listOf, nameOf } from './views.js';

interface Choice {
  readonly tenant?: string;
}

function withSessions(command: Command, work: (storage: SessionStorage) => Promise<void>): Promise<void> {
  return withStore(configFor(command).settings, (store) => work(sessionStorage(store, new Cache(), silentLog())));
}

function noSuch({ store }: SessionStorage, name: string, { tenant }: Choice): Error {
  const whose = tenant === undefined ? '' : ` of the tenant "${tenant}"`;
  return new Error(oneLine(`There is no session "${name}"${whose} in ${store.description}. See: pleat sessions list`));
}

async function theOne(storage: SessionStorage, name: string, { tenant }: Choice): Promise<Opened> {
  const named = await findSessions(storage, name);
  const found = named.filter(({ session }) => tenant === undefined || session.tenant === tenant);
  if (!found[0]) throw noSuch(storage, name, { tenant });
  if (found.length === 1) return found[0];
  const choices = table([['TENANT', 'KEY'], ...found.map(({ key, session }) => [session.tenant, key])]);
  throw new Error(
    `${found.length} tenants have a session "${oneLine(name)}". Add --tenant, or give its key.\n${choices}`,
  );
}

export function list(options: { readonly limit: number; readonly json?: boolean }, command: Command): Promise<void> {
  return withSessions(command, async (storage) => {
    const { limit, json } = options;
    const found = await listSessions(storage, 0, limit);
    // What is left to replace in JSON are the controls that it does not escape.
    if (json) console.log(harmless(JSON.stringify(found.map(entryOf), null, 2)));
    else console.log(found.length > 0 ? listOf(found) : `There are no sessions in ${storage.store.description}.`);
    if ((await storage.store.recent(limit, 1)).length > 0) console.error('There are more. Raise --limit to see them.');
  });
}

export function show(name: string, choice: Choice, command: Command): Promise<void> {
  return withSessions(command, async (storage) => console.log(detailsOf(await theOne(storage, name, choice))));
}

export function exportOne(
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

export async function importOne(
  file: string,
  options: { readonly replace?: boolean },
  command: Command,
): Promise<void> {
  const refusal = (cause: string): Error =>
    new Error(oneLine(`Cannot import ${file === '-' ? 'standard input' : file}. ${cause}`));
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

export function deleteOne(name: string, choice: Choice, command: Command): Promise<void> {
  return withSessions(command, async (storage) => {
    const opened = await theOne(storage, name, choice);
    await deleteSession(storage, opened.key);
    console.log(`Deleted ${nameOf(opened)}.`);
  });
}
