import type { Command } from 'commander';
import { askerOf } from '../admin/writing.js';
import { STALE_DAYS } from '../memory/lint.js';
import { memoryDirOf } from '../memory/memories.js';
import { Owners } from '../memory/owners.js';
import { Wiki } from '../memory/wiki.js';
import { Cache } from '../support/cache.js';
import { silentLog } from '../support/log.js';
import { Upstreams } from '../upstream/upstreams.js';
import { configFor, wholeNumber, withSettingFlags } from './options.js';
import { harmlessLine } from './terminal.js';

interface Options {
  readonly owner?: string;
  readonly json?: boolean;
  readonly model?: string;
  readonly staleDays?: number;
}

const log = silentLog();

/** Prints what `rowsOf` finds in the chosen folder, or in each. Gives the number of rows. */
async function report<Row extends { path: string }>(
  command: Command,
  rowsOf: (wiki: Wiki, owner: string) => Promise<Row[]>,
  describe: (row: Row) => string,
  none: string,
): Promise<number> {
  const { owner: chosen, json } = command.opts<Options>();
  const { settings } = configFor(command);
  const wiki = new Wiki(memoryDirOf(settings), log);
  const names = await new Owners(wiki, settings.keys).names();
  const all = (await wiki.owners()).map((owner) => ({ owner, ownerName: names.get(owner) ?? owner }));
  const folders = all.filter(({ owner, ownerName }) => chosen === undefined || [owner, ownerName].includes(chosen));
  if (chosen !== undefined && folders.length === 0) {
    const known = harmlessLine(all.map(({ ownerName }) => ownerName).join(', '));
    throw new Error(`${wiki.root} has no folder "${chosen}". It has: ${known || 'none'}`);
  }
  const rows: (Row & { owner: string; ownerName: string })[] = [];
  for (const folder of folders) {
    for (const row of await rowsOf(wiki, folder.owner)) rows.push({ ...folder, ...row });
  }
  wiki.close();
  const lines = rows.map(
    (row) => `${harmlessLine(row.ownerName)}/${harmlessLine(row.path)}\t${harmlessLine(describe(row))}`,
  );
  console.log(json ? JSON.stringify(rows, null, 2) : lines.join('\n') || `${none} in ${wiki.root}`);
  return rows.length;
}

async function lint({ model, staleDays }: Options, command: Command): Promise<void> {
  const upstreams = model
    ? new Upstreams({ settings: configFor(command).settings, log, cache: new Cache() })
    : undefined;
  const ask = model && upstreams ? askerOf({ upstreams }, model, new AbortController().signal) : undefined;
  const findings = await report(
    command,
    (wiki, owner) => wiki.lint(owner, { staleDays, ask }),
    ({ kind, detail }) => `${kind}: ${detail}`,
    'Nothing to fix',
  ).finally(() => upstreams?.close());
  if (findings > 0) process.exitCode = 1;
}

export function addMemoryCommands(program: Command): void {
  const memory = program.command('memory').description('look into the saved memories');
  const subcommand = (name: string, description: string): Command =>
    withSettingFlags(memory.command(name).description(description), 'data-dir')
      .option('--owner <name>', "one tenant's or user's folder (default: all)")
      .option('--json', 'print JSON');

  subcommand('list', 'list the pages, the newest first').action(async (_: Options, command: Command) => {
    await report(
      command,
      (wiki, owner) => wiki.list(owner),
      ({ title }) => title,
      'No pages',
    );
  });
  subcommand('search', 'find pages by their words')
    .argument('<words...>')
    .action(async (words: string[], _: Options, command: Command) => {
      await report(
        command,
        (wiki, owner) => wiki.search(owner, words.join(' ')),
        ({ excerpt }) => excerpt,
        'No match',
      );
    });
  withSettingFlags(
    subcommand('lint', 'find orphans, stale pages and broken links; exit with 1 if there are any'),
    'upstream',
  )
    .option('--stale-days <days>', 'the age at which a page is stale', wholeNumber, STALE_DAYS)
    .option('--model <name>', 'also have this model look for contradictions')
    .action(lint);
}
