/** Scripts that say in one character what others say in three, and cost as much. */
const DENSE = /[\u3040-\u9fff\uac00-\ud7af]/;
const SENTENCE_END = /(?<=[.!?]["'”’)*]?)(?<!\b(?:e\.g|i\.e|vs|etc|Mrs?|Ms|Dr|St|z\.B)\.|^\d\d?\.) +|(?<=[。！？।؟])/;

export const BULLET = /^(?:[-*•]|\d\d?[.)]) +/;

/** The start and the end of a long text, which is all that the digest reads of it. */
export function ends(text: string, first: number, last: number): string {
  return text.length <= first + last ? text : `${text.slice(0, first)}\n${text.slice(-last)}`;
}

/** The text with each run of white space as one space. */
export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** One line of about `characters` at most. */
export function clip(text: string, characters: number): string {
  const line = oneLine(text.slice(0, characters * 4));
  const most = DENSE.test(line) ? Math.ceil(characters / 2.5) : characters;
  if (line.length <= most) return line;
  return `${line.slice(0, most).replace(/ \S{0,15}$|[\ud800-\udbff]$/, '')}…`;
}

/** The lines that the writer wrote, trimmed: neither blank, fenced as code, nor quoted. */
export function proseLines(text: string): string[] {
  const lines: string[] = [];
  let fenced = false;
  for (const raw of text.split('\n')) {
    const line = raw.trim();
    if (line.startsWith('```') || line.startsWith('~~~')) fenced = !fenced && !line.includes('```', 3);
    else if (!fenced && line !== '' && !line.startsWith('>')) lines.push(line);
  }
  return lines;
}

export function sentencesOf(line: string): string[] {
  return line
    .split(SENTENCE_END)
    .map((sentence) => sentence.trim())
    .filter(Boolean);
}

/** A pattern that matches any of the space-separated `words`. An underscore in one stands for a space. */
export function anyOf(words: string): string {
  return `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ')})`;
}

/** First, last, second, and so on: when room runs out, the middle goes, and the earliest and the latest stay. */
export function fromBothEnds<T>(items: readonly T[]): T[] {
  return items.map((item, turn) => items.at(turn % 2 === 0 ? turn / 2 : -(turn + 1) / 2) ?? item);
}
