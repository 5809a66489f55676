import { type Command, InvalidArgumentError } from 'commander';
import { pino } from 'pino';
import { askerOf } from '../admin/writing.js';
import type { Settings } from '../config/schema.js';
import { type Ask, STALE_DAYS } from '../memory/lint.js';
import { memoryDirOf } from '../memory/memories.js';
import { Wiki } from '../memory/wiki.js';
import { Cache } from '../support/cache.js';
import { Upstreams } from '../upstream/upstreams.js';
import { configFor, withSettingFlags } from './options.js';
import { oneLine } from './terminal.js';

interface Options {
  readonly owner?: string;
  readonly json?: boolean;
  readonly model?: string;
  readonly staleDays?: number;
}

const log = pino({ level: 'silent' });

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

/** Prints what `rowsOf` finds in the chosen folder, or in each. Gives the number of rows. */
async function report<Row extends { path: string }>(
  command: Command,
  rowsOf: (wiki: Wiki, owner: string) => Promise<Row[]>,
  describe: (row: Row) => string,
  none: string,
): Promise<number> {
  const { owner: chosen, json } = command.opts<Options>();
  const wiki = new Wiki(memoryDirOf(configFor(command).settings), log);
  const owners = await wiki.owners();
  if (chosen !== undefined && !owners.includes(chosen)) {
    throw new Error(`${wiki.root} has no folder "${chosen}". It has: ${owners.join(', ') || 'none'}`);
  }
  const rows: (Row & { owner: string })[] = [];
  for (const owner of chosen === undefined ? owners : [chosen]) {
    for (const row of await rowsOf(wiki, owner)) rows.push({ owner, ...row });
  }
  wiki.close();
  const lines = rows.map((row) => `${row.owner}/${oneLine(row.path)}\t${oneLine(describe(row))}`);
  console.log(json ? JSON.stringify(rows, null, 2) : lines.join('\n') || `${none} in ${wiki.root}`);
  return rows.length;
}

async function withModel<T>(settings: Settings, model: string, work: (ask: Ask) => Promise<T>): Promise<T> {
  const upstreams = new Upstreams({ settings, log, cache: new Cache() });
  try {
    return await work(askerOf({ upstreams }, model, new AbortController().signal));
  } finally {
    await upstreams.close();
  }
}

async function lint({ model, staleDays }: Options, command: Command): Promise<void> {
  const run = (ask?: Ask): Promise<number> =>
    report(
      command,
      (wiki, owner) => wiki.lint(owner, { staleDays, ask }),
      ({ kind, detail }) => `${kind}: ${detail}`,
      'Nothing to mend',
    );
  const findings = await (model ? withModel(configFor(command).settings, model, run) : run());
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
