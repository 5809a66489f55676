import { anyOf } from './text.js';

/** What a command line does, as far as its words tell. */
export interface Command {
  /** The programs that it runs, with their operands. The same for two runs that differ only in how they report. */
  readonly runs: string;
  readonly reads: readonly string[];
  readonly changes: readonly string[];
  readonly removes: readonly string[];
}

const READ_CHARACTERS = 2000;
const WORD = /"[^"]*"|'[^']*'|&&|\|\||[;|\n]|\d?>>?(?:&\d)?|[^\s;|&>"']+/g;
const SEPARATOR = /^(?:&&|\|\||[;|\n])$/;
const READER = /^(?:cat|head|tail|less|more|nl|bat|sed|type|Get-Content)$/;
/** Programs whose output quotes files or logs, or says nothing about whether the work succeeds. */
const BYSTANDER = new RegExp(
  `^${anyOf(`cd pwd ls dir tree find fd grep egrep rg ag awk wc sort uniq cut tr xargs diff echo printf which file stat
  export source tee touch rm mv cp mkdir chmod sleep true journalctl dmesg
  (?:docker|docker_compose|podman|kubectl)_logs git_(?:diff|log|show|status|blame|grep|add|rm|mv)`)}(?: |$)`,
);
const ONLY_ASKS = /^--(?:version|help|collect-only|dry-run)$/;
/** Code given on the command line is never run twice alike, so all such runs count as tries at one thing. */
const INLINE_CODE = /^(?:python[\d.]*|node|ruby|perl) -[ce]?(?: |$)/;
/** Programs that, given less to narrow them down, do more. */
const CHECKER = /test|spec|jest|check|lint|tsc|mypy/;
/** Options that choose among a checker's tests, and so count as operands. */
const FILTER = /^--?(?:(?:k|grep|filter|run|package|D?test[\w-]*)=|(?:lib|doc|lf|last-failed|changed|onlyChanged)$)/;
/** Operands that leave out nothing: a verb, the whole folder, a number of workers. */
const NO_FILTER = /^(?:run|\.*|\d+)$/;
const WRAPPER = /^(?:\w+=.*|sudo|time|env|npx)$/;

export function looksLikeFile(word: string): boolean {
  return word.length < 260 && /(?:\.[A-Za-z]\w{0,9}|[A-Z][a-z]+file)$/.test(word) && !/[\n*?$<>|]|:\/\//.test(word);
}

function withoutHeredocs(line: string): string {
  return line.replace(/<<-? ?['"]?(\w{1,20})['"]?([^\n]*)\n[\s\S]*?(?:\n\1(?=\n|$)|$)/g, '$2');
}

function stepsOf(line: string): string[][] {
  const steps: string[][] = [[]];
  for (const word of withoutHeredocs(line.slice(0, READ_CHARACTERS)).match(WORD) ?? []) {
    if (SEPARATOR.test(word)) steps.push([]);
    else steps.at(-1)?.push(word.replace(/^["']?(?:\.\/)?|["']$/g, ''));
  }
  return steps;
}

export function commandOf(line: string): Command {
  const runs: string[] = [];
  const reads: string[] = [];
  const changes: string[] = [];
  const removes: string[] = [];
  for (const step of stepsOf(line)) {
    const redirect = step.findIndex((word) => /^\d?>/.test(word));
    const words = redirect < 0 ? step : step.slice(0, redirect);
    if (/^>>?$/.test(step[redirect] ?? ''))
      changes.push(...step.slice(redirect + 1, redirect + 2).filter(looksLikeFile));
    while (WRAPPER.test(words[0] ?? '')) words.shift();
    if (words[1] === '-m' || (words[0] === 'git' && /^(?:rm|mv)$/.test(words[1] ?? ''))) words.shift();
    const [program, ...operands] = words.filter((word) => !word.startsWith('-') || FILTER.test(word));
    if (program === undefined) continue;
    const files = operands.filter(looksLikeFile);
    const inPlace = program === 'sed' && words.some((word) => /^-i|^--in-place/.test(word));
    const run = [program.replace(/^(python|pip)3$/, '$1'), ...operands].join(' ');
    if (program === 'rm') removes.push(...files);
    else if (program === 'tee' || program === 'touch') changes.push(...files);
    else if (inPlace || program === 'mv' || program === 'cp') changes.push(...files.slice(-1));
    else if (READER.test(program)) reads.push(...files);
    else if (INLINE_CODE.test(words.join(' '))) runs.push(`${program} -`);
    // A commit that is tried again seldom has the same message.
    else if (program === 'git' && operands.slice(0, 3).includes('commit')) runs.push('git commit');
    else if (!BYSTANDER.test(run) && !words.some((word) => ONLY_ASKS.test(word))) runs.push(run);
  }
  return { runs: runs.join('; '), reads, changes, removes };
}

export const nameOf = (path: string): string => path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1);

/** One file may be named from the root in one call and from the working folder in the next. */
export function isSamePath(a: string, b: string): boolean {
  return a === b || (a.startsWith('/') && a.endsWith(`/${b}`)) || (b.startsWith('/') && b.endsWith(`/${a}`));
}

function holds(operand: string, part: string): boolean {
  return isSamePath(operand, part) || part.startsWith(`${operand}::`) || part.startsWith(operand.replace(/\/?$/, '/'));
}

const isPath = (word: string): boolean => word.includes('/') || looksLikeFile(word);

/** A checker runs all that it did before if it is given no new filter, and no fewer files. */
function checksAllOf(operands: readonly string[], parts: readonly string[]): boolean {
  const filtersIn = (words: readonly string[]): string[] => words.filter((word) => !NO_FILTER.test(word));
  const [now, before] = [filtersIn(operands), filtersIn(parts)];
  const holdsOne = (operand: string): boolean => before.some((part) => holds(operand, part));
  const paths = before.filter(isPath);
  const isNarrowed = now.some((operand) => !holdsOne(operand) && !(isPath(operand) && paths.length > 0));
  const namesFiles = now.some((operand) => isPath(operand) || !before.includes(operand));
  return !isNarrowed && (!namesFiles || paths.every((path) => now.some((operand) => holds(operand, path))));
}

function stepRedoes(later: string, earlier: string): boolean {
  const [program, ...operands] = later.split(' ');
  const [earlierProgram, ...parts] = earlier.split(' ');
  if (program !== earlierProgram) return false;
  if (CHECKER.test(later)) return CHECKER.test(earlier) && checksAllOf(operands, parts);
  if (parts.length === 0) return operands.length === 0;
  return parts.every((part) => operands.some((operand) => holds(operand, part)));
}

/** Whether `later` runs all that `earlier` did, as `pytest tests` runs `pytest tests/a.py::b`. Both are a command's `runs`. */
export function redoes(later: string, earlier: string): boolean {
  const steps = later.split('; ');
  return earlier.split('; ').every((step) => steps.some((again) => stepRedoes(again, step)));
}
