import { searchable } from './text.js';

/** A place in a text, in its characters. */
export interface Match {
  readonly from: number;
  readonly to: number;
}

/** Nobody steps through more, so the rest are counted, but neither listed nor marked. */
export const MOST_MATCHES = 500;

/** What is compared as one: a run of white space, or a character with its marks. */
const UNIT = /\s+|\S[\p{M}\u1160-\u11ff\uff9e\uff9f]*/gu;

const comparable = (text: string): string => searchable(text).replace(/\s+/g, ' ');

/** Where `text` has `query`, whatever the letter case, the accents and the breaks of lines. No character is special. */
export function matchesIn(text: string, query: string): Match[] {
  const sought = comparable(query).trim();
  if (sought === '' || !comparable(text).includes(sought)) return [];
  // A unit may change its length, so each character of `plain` keeps the place of the unit that it came from.
  const starts: number[] = [];
  const ends: number[] = [];
  const known = new Map<string, string>();
  let plain = '';
  for (const { 0: unit, index } of text.matchAll(UNIT)) {
    const letters = known.get(unit) ?? comparable(unit);
    known.set(unit, letters);
    plain += letters;
    while (starts.length < plain.length) {
      starts.push(index);
      ends.push(index + unit.length);
    }
  }
  const matches: Match[] = [];
  for (let at = plain.indexOf(sought); at >= 0; at = plain.indexOf(sought, at + sought.length)) {
    const [from = 0, to = 0] = [starts[at], ends[at + sought.length - 1]];
    if (from >= (matches.at(-1)?.to ?? 0)) matches.push({ from, to });
  }
  return matches;
}
