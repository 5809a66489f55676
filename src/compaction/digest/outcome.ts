import type { Action } from './action.js';
import { clip, ends } from './text.js';

/** What a tool's result says of how the call went. */
export interface Outcome {
  /** The error with which the result opens: the tool would not, or could not, do it. */
  readonly refusal: string;
  /** The error that the output reports, if it is that of a program. */
  readonly failure: string;
  /** A test run's totals, or the whole of a short result. */
  readonly upshot: string;
  readonly commits: readonly string[];
}

const ERROR_CHARACTERS = 160;
const UPSHOT_CHARACTERS = 70;
const LINE_CHARACTERS = 400;
const EXIT_LINES = 3;
const PARSED_CHARACTERS = 100_000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminals' colour codes begin with ESC.
const COLOUR = /\u001b\[[\d;?]{0,20}[a-zA-Z]/g;
/** A line on which a client wraps the output, such as "OUTPUT:" or "<result>". */
const WRAPPING = /^(?:(?!error)[a-z]+:|<\/?\w+>)$/i;
/** Some clients report a command as a form. A field that is empty says nothing, and the output begins after a label. */
const EMPTY_FIELD = /^[\w ]{1,30}: (?:\((?:none|empty)\)|none|null)$/i;
const OUTPUT_LABEL = /^(?:output|stdout|stderr): /i;
const REFUSAL =
  /^(?:<\w*error>|\[?(?:error|fatal|failed|failure)\]?(?::|$| (?:to|while|executing|calling|reading|writing|editing)\b)|\w*(?:Error|Exception):|(?:could not|cannot|unable to|permission denied|no \w+ (?:was|were) (?:performed|made))\b|(?:the )?(?:file|path|directory|string|\w+:)[^\t]{0,200}(?:not found|does not exist|No such file)|E[A-Z]{4,}:)/i;
/** Best first. Each is tied to the start of a line, where source code and listings do not have it. */
const ERROR_LINES = [
  /^(?:FAILED|FAIL|ERROR) +\S+(?:::| > | - )/,
  /^(?:E +|Uncaught )?[\w.]*(?:[a-z]Error|Exception)(?: \[\w+\])?(?:: \S|$)/,
  /^(?:\S+[:)] (?:- )?)?(?:fatal error|error|fatal|panic)(?:\[\w+\]| TS\d+)?: \S|^thread '.*' panicked/i,
  /^(?:--- )?FAIL\b|^npm (?:ERR!|error) |^make: \*\*\*|^Segmentation fault/,
  /^[\w./-]+: (?:.*: )?(?:command not found|Permission denied|(?:\[Errno 2\] )?No such file or directory)/,
];
const ANY_ERROR_LINE = new RegExp(ERROR_LINES.map(({ source }) => source).join('|'), 'i');
const TOTALS = /^[= ]*(?:Tests?:? +|test result: \w+\. )?(\d+ (?:passed|failed|passing|failing|errors?)\b[^=]*)/;
const SOME_FAILED = /\b[1-9]\d* (?:fail|error)/;
const EXIT = /^\W*(?:(?:command|process) \w+ with |\w+ )?(?:exit(?:ed with)? )?(?:code|status):? (-?\d{1,3})\W*$/i;
const COMMIT = /^\[[^\]]{1,100} ([0-9a-f]{7,40})\] (.*)/;

/** A result in JSON as the text that a terminal would have shown. */
function unwrapped(text: string): string {
  if (text.length > PARSED_CHARACTERS || !/^\s*\{/.test(text)) return text;
  let fields: Record<string, unknown>;
  try {
    fields = JSON.parse(text);
  } catch {
    return text;
  }
  const { error, message, output, stdout, stderr, status, success, ok, isError } = fields;
  if (error || isError || status === 'error' || success === false || ok === false) {
    const reason = [error, Object(error).message, message].find((value) => typeof value === 'string');
    return `Error: ${reason ?? text}`;
  }
  const printed = [output, stdout, stderr].filter((value) => typeof value === 'string');
  const code = fields.exit_code ?? fields.exitCode ?? fields.returncode ?? Object(fields.metadata).exit_code;
  if (typeof code === 'number') printed.push(`exit code ${code}`);
  return printed.length > 0 ? printed.join('\n') : text;
}

function linesOf(text: string): string[] {
  return ends(unwrapped(text), 1500, 3500)
    .replace(COLOUR, '')
    .split('\n')
    .map((line) => line.slice(0, LINE_CHARACTERS).trimEnd())
    .filter((line) => line !== '' && !WRAPPING.test(line) && !EMPTY_FIELD.test(line))
    .map((line) => line.replace(OUTPUT_LABEL, ''));
}

function errorLine(lines: readonly string[]): string | undefined {
  const suspects = lines.filter((line) => ANY_ERROR_LINE.test(line));
  for (const pattern of ERROR_LINES) {
    const line = suspects.findLast((suspect) => pattern.test(suspect));
    if (line) return line;
  }
  return undefined;
}

/** The line, at either end of the output, on which the client gives the exit code. */
function exitLine(lines: readonly string[]): string | undefined {
  return [...lines.slice(-EXIT_LINES).reverse(), ...lines.slice(0, EXIT_LINES)].find(
    (line) => /exit/i.test(line) && EXIT.test(line),
  );
}

/** Tests' totals decide, since a pipe hides the exit code; then the exit code; then the output. */
function failureIn(lines: readonly string[], totals: string | undefined): string {
  if (totals !== undefined && SOME_FAILED.test(totals)) return [totals, errorLine(lines)].filter(Boolean).join(': ');
  const exit = exitLine(lines);
  const named = errorLine(lines) ?? refusalIn(lines);
  if (exit === undefined) return totals === undefined ? (named ?? '') : '';
  // What a program prints last is the likeliest to say why it failed.
  const last = lines.slice(0, lines.lastIndexOf(exit)).at(-1) ?? lines.at(-1);
  return EXIT.exec(exit)?.[1] === '0' ? '' : (named ?? [...new Set([exit, last])].join(': '));
}

function refusalIn([first = '', second = '']: readonly string[]): string | undefined {
  if (!REFUSAL.test(first)) return undefined;
  return /^\w+:?$/.test(first) ? `${first} ${second}` : first;
}

export function outcomeOf(text: string): Outcome {
  const lines = linesOf(text);
  const [first = ''] = lines;
  const totals = TOTALS.exec(lines.findLast((line) => TOTALS.test(line)) ?? '')?.[1]
    ?.replace(/ in [\d.]+s.*/, '')
    .trim();

  const commits = lines.filter((line) => COMMIT.test(line)).map((line) => line.replace(COMMIT, '$1 $2'));
  return {
    refusal: clip(refusalIn(lines) ?? '', ERROR_CHARACTERS),
    failure: clip(failureIn(lines, totals), ERROR_CHARACTERS),
    upshot: clip(totals ?? (lines.length === 1 && first.length <= UPSHOT_CHARACTERS ? first : ''), UPSHOT_CHARACTERS),
    commits: commits.slice(0, 5).map((commit) => clip(commit, 80)),
  };
}

/** The error of a call, or ''. A file that was read may well hold the text of errors, which are not the call's. */
export function errorOf({ kind }: Action, { refusal, failure }: Outcome): string {
  return kind === 'run' ? failure : refusal;
}
