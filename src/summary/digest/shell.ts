import { anyOf } from './text.js';

/** What a command line does, as far as its words tell. */
export interface Command {
  /** The programs that it runs, with their operands. The same for two runs that differ only in options. */
  readonly runs: string;
  readonly reads: readonly string[];
  readonly changes: readonly string[];
  readonly removes: readonly string[];
}

const READ_CHARACTERS = 2000;
const WORD = /"[^"]*"|'[^']*'|&&|\|\||[;|\n]|\d?>>?(?:&\d)?|[^\s;|&>"']+/g;
const SEPARATOR = /^(?:&&|\|\||[;|\n])$/;
const READER = /^(?:cat|head|tail|less|more|nl|bat|sed|type|Get-Content)$/;
/** Programs whose output quotes files, or says nothing about whether the work succeeds. */
const BYSTANDER = new RegExp(
  `^${anyOf(`cd pwd ls dir tree find fd grep egrep rg ag awk wc sort uniq cut tr xargs diff echo printf which file stat
  export source tee touch rm mv cp mkdir chmod sleep true git_(?:diff|log|show|status|blame|grep|add|rm|mv)`)}(?: |$)`,
);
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
    else steps.at(-1)?.push(word.replace(/^["']|["']$/g, ''));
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
    const [program, ...operands] = words.filter((word) => !word.startsWith('-'));
    if (program === undefined) continue;
    const files = operands.filter(looksLikeFile);
    const inPlace = program === 'sed' && words.some((word) => /^-i|^--in-place/.test(word));
    const run = [program.replace(/^(python|pip)3$/, '$1'), ...operands].join(' ');
    if (program === 'rm') removes.push(...files);
    else if (program === 'tee' || program === 'touch') changes.push(...files);
    else if (inPlace || program === 'mv' || program === 'cp') changes.push(...files.slice(-1));
    else if (READER.test(program)) reads.push(...files);
    // A commit that is tried again seldom has the same message.
    else if (!BYSTANDER.test(run)) runs.push(run.startsWith('git commit') ? 'git commit' : run);
  }
  return { runs: runs.join('; '), reads, changes, removes };
}
