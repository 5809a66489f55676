import type { Counter } from './counter.js';

const FIRST_STEP = 2048;

/** How many characters fit in `tokens`, taken in ever smaller steps so that little is counted twice. */
function reach(length: number, tokens: number, cost: (from: number, to: number) => number): number {
  let taken = 0;
  let left = tokens;
  for (let step = Math.min(FIRST_STEP, Math.ceil(tokens) * 8); step >= 1 && taken < length; ) {
    const next = Math.min(length, taken + step);
    const price = cost(taken, next);
    if (price <= left) [taken, left] = [next, left - price];
    else step = (next - taken) >> 1;
  }
  return taken;
}

function splitsPair(text: string, index: number): boolean {
  return index > 0 && (text.codePointAt(index - 1) ?? 0) > 0xffff;
}

/** The longest start of `text` that costs at most `tokens`. It never ends in half a character. */
export function head(text: string, tokens: number, counter: Counter): string {
  if (text.length <= tokens * 8 && counter.text(text) <= tokens) return text;
  const at = (taken: number): number => taken - Number(splitsPair(text, taken));
  return text.slice(0, at(reach(text.length, tokens, (from, to) => counter.text(text.slice(at(from), at(to))))));
}

/** The longest end of `text` that costs at most `tokens`. */
export function tail(text: string, tokens: number, counter: Counter): string {
  const at = (taken: number): number => text.length - taken + Number(splitsPair(text, text.length - taken));
  return text.slice(at(reach(text.length, tokens, (from, to) => counter.text(text.slice(at(to), at(from))))));
}

/** `text`, or as many of its first words as fit, with an ellipsis. */
export function shorten(text: string, tokens: number, counter: Counter): string {
  if (head(text, tokens, counter) === text) return text;
  const start = head(text, tokens - 1, counter);
  return start === '' ? '' : `${start.replace(/\s+\S{0,20}$/, '')}…`;
}
