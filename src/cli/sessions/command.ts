import { type Command, InvalidArgumentError } from 'commander';
import { withSettingFlags } from '../options.js';

const actions = (): Promise<typeof import('./actions.js')> => import('./actions.js');

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

function format(text: string): string {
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
    .option('-n, --limit <number>', 'how many', count, 50)
    .option('--json', 'print JSON')
    .action(async (options, command) => (await actions()).list(options, command));

  addForOne('show', "show a session's usage, folds and summaries").action(async (name, options, command) =>
    (await actions()).show(name, options, command),
  );

  addForOne('export', 'write a session as JSON to import, or as Markdown to read')
    .option('-f, --format <name>', 'json, or markdown (default: json, unless the file ends in .md)', format)
    .option('-o, --output <file>', 'the file to write (default: standard output)')
    .action(async (name, options, command) => (await actions()).exportOne(name, options, command));

  add('import', 'store a session that was exported as JSON')
    .argument('<file>', 'the export, or - for standard input')
    .option('--replace', 'overwrite the session if it is there')
    .action(async (file, options, command) => (await actions()).importOne(file, options, command));

  addForOne('delete', 'delete a session, with all that was stored for it').action(async (name, options, command) =>
    (await actions()).deleteOne(name, options, command),
  );
}
