import type { Call } from '../../messages/message.js';
import { type Identifier, identifiersIn } from './identifiers.js';
import { commandOf, looksLikeFile } from './shell.js';
import { anyOf, clip } from './text.js';
import { planIn, type Todo } from './todos.js';

/** What a tool call sets out to do, told from the shape of its arguments and the verbs in its name. */
export interface Action {
  /** Only what a `run` prints can report a failure further down than its first line. */
  readonly kind: 'run' | 'look' | 'edit' | 'other';
  /** The call in a few words. */
  readonly title: string;
  /** The same for two tries at one thing, so that the later one settles the earlier one's error. */
  readonly attempt: string;
  readonly reads: readonly string[];
  readonly changes: readonly string[];
  readonly removes: readonly string[];
  readonly plan?: readonly Todo[] | undefined;
  readonly identifiers: readonly Identifier[];
}

type Arguments = Readonly<Record<string, unknown>>;
type Effect = Pick<Action, 'kind' | 'title' | 'attempt'> & Partial<Action>;

const TITLE_CHARACTERS = 70;
const ATTEMPT_CHARACTERS = 240;
const MOST_FILES = 20;
const NONE: readonly never[] = [];

const verbs = (words: string): RegExp => new RegExp(`\\b${anyOf(words)}\\b`);
const REMOVES = verbs('delete remove rm unlink');
const CHANGES = verbs('write edit create replace insert append patch apply save update modify move rename undo');
const SEARCHES = verbs('search grep find glob list ls');
const LOOKS = verbs('read view open get show cat fetch lookup query search grep find glob list ls');
const COMMAND_KEY = /^(?:command|cmd|script|command_?line|code)$/i;
const PATH_KEY = /path|file(?:_?name)?s?$|^target$|^dest/i;
const CONTENT_KEY = /content|text$|^new|^edits?$|diff|patch|^replace|^code/i;
const PATCHED_FILE = /^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ b\/)([^\t\r\n]{1,260})/gm;

function argumentsOf(json: string): Arguments {
  try {
    const parsed: unknown = JSON.parse(json);
    return typeof parsed === 'object' && parsed !== null ? (parsed as Arguments) : {};
  } catch {
    // Some tools take free text, and a small model's JSON may be broken.
    return { input: json };
  }
}

function stringsAt(args: Arguments, key: RegExp): string[] {
  return Object.entries(args)
    .flatMap(([name, value]) => (key.test(name) ? value : []))
    .filter((value) => typeof value === 'string');
}

/** The end of a path is enough to know it by, since the lists of files have the whole. */
function withShortPaths(text: string): string {
  return clip(text.slice(0, 400).replace(/(?<![\w:/.])\/(?:[\w.-]+\/)+(?=[\w.-]+\/[\w.-])/g, '…/'), TITLE_CHARACTERS);
}

function edit(title: string, changes: readonly string[]): Effect {
  return { kind: 'edit', title, attempt: `edit ${changes[0]}`, changes: changes.slice(0, MOST_FILES) };
}

function commandEffect(line: string): Effect {
  const { runs, ...files } = commandOf(line);
  const title = withShortPaths(line.replace(/^cd \S+ && /, ''));
  if (runs !== '') return { kind: 'run', title, attempt: clip(runs, ATTEMPT_CHARACTERS), ...files };
  return {
    ...(files.changes.length > 0 ? edit(title, files.changes) : { kind: 'look', title, attempt: '' }),
    ...files,
  };
}

function fileEffect(name: string, paths: readonly string[], args: Arguments): Effect {
  // A file tool with several operations names the current one in an argument.
  const verb = stringsAt(args, /^(?:command|action|operation)$/).find((word) => /^\w{1,30}$/.test(word)) ?? name;
  const words = wordsOf(verb);
  const title = `${verb} ${withShortPaths(paths.join(' '))}`;
  if (REMOVES.test(words)) return { ...edit(title, paths), changes: NONE, removes: paths };
  const hasContent = Object.keys(args).some((key) => CONTENT_KEY.test(key));
  if (CHANGES.test(words) || (hasContent && !LOOKS.test(words))) return edit(title, paths);
  const reads = SEARCHES.test(words) ? NONE : paths.filter(looksLikeFile);
  return { kind: 'look', title, attempt: '', reads };
}

function wordsOf(name: string): string {
  return name.replace(/[_.-]|(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
}

function effectOf(name: string, args: Arguments): Effect {
  const paths = stringsAt(args, PATH_KEY)
    .filter((path) => looksLikeFile(path) || /^(?!\w+:\/\/)(?=.*\/)[^\n]{1,260}$/.test(path.slice(0, 261)))
    .slice(0, MOST_FILES);
  const command = stringsAt(args, COMMAND_KEY).join(' ');
  const isCode = 'code' in args && (paths.length > 0 || !/[\s(]/.test(command));
  const isCommand = command !== '' && !isCode && (paths.length === 0 || command.includes(' '));
  if (paths.length > 0 && !isCommand) return fileEffect(name, paths, args);

  const texts = stringsAt(args, /./);
  const patched = texts.flatMap((text) => Array.from(text.matchAll(PATCHED_FILE), ([, path = '']) => path));
  if (patched.length > 0) return edit(`${name} ${withShortPaths(patched.join(' '))}`, patched);
  if (isCommand) return commandEffect(command.replace(/^(?:\/\w+\/)?(?:ba|z)?sh -l?c /, ''));

  const short = texts.filter((text) => text.length <= TITLE_CHARACTERS).slice(0, 3);
  const title = clip([name, ...short].join(' '), TITLE_CHARACTERS);
  const identifiers = identifiersIn(short.join('\n'));
  if (LOOKS.test(wordsOf(name))) return { kind: 'look', title, attempt: name, identifiers };
  return { kind: 'other', title, attempt: `${name} ${identifiers[0]?.name ?? ''}`, identifiers };
}

export function actionOf(call: Call): Action {
  const args = argumentsOf(call.arguments);
  const effect = effectOf(call.name.slice(0, TITLE_CHARACTERS), args);
  const { kind, title, attempt, reads = NONE, changes = NONE, removes = NONE, identifiers = NONE } = effect;
  return { kind, title, attempt, reads, changes, removes, identifiers, plan: planIn(args) };
}
