import { parseJson } from '../support/json.js';

/** Errors are short. What is longer echoes the request, and is not worth searching. */
const LONGEST = 8192;

const parsed = (text: string): unknown => parseJson(text) ?? text;

/** The fields that explain an error. Others, such as `input` and `failed_generation`, quote the chat. */
const EXPLAINING = ['error', 'message', 'detail', 'msg', 'loc', 'param', 'code', 'type', 'metadata', 'raw'];

function wordsIn(value: unknown, depth: number): string[] {
  if (depth === 0 || value === null) return [];
  if (typeof value === 'string') {
    // A gateway passes on its provider's error as a string of JSON.
    const inner = parsed(value);
    return typeof inner === 'object' ? wordsIn(inner, depth - 1) : [value];
  }
  if (typeof value !== 'object') return [];
  const parts = Array.isArray(value) ? value : EXPLAINING.map((field) => Reflect.get(value, field));
  return parts.flatMap((part) => wordsIn(part, depth - 1));
}

/**
 * The words of a server's error, whatever it wrapped them in. With status 200 the body is a stream's event,
 * which is an error only if it says so: a reply may well talk about context lengths.
 */
export function errorTextIn(status: number, body: string): string {
  const json = parsed(body.replace(/^\s*(event:.*\s+)?(data|error):/, ''));
  const isError = (item: unknown): boolean =>
    typeof item === 'object' && item !== null && ('error' in item || ('message' in item && !('choices' in item)));
  if (status < 400 && ![json].flat().some(isError)) return '';
  return wordsIn(json, 10).join('\n').slice(0, LONGEST);
}

/** The names that servers give to the output limit. */
export const OUTPUT_LIMIT = /\b(?:max_?(?:output|completion|new|gen)?_?tokens|num_predict|n_predict)\b/gi;

/** A complaint in lower case, with codes such as `ContextWindowExceeded` as words, and 8,192 as 8192. */
export function sentencesOf(errorBody: string): string[] {
  return errorBody
    .replace(/_|(?<=[a-z])(?=[A-Z][a-z])/g, ' ')
    .replace(/(?<=\d),(?=\d{3}\b)/g, '')
    .toLowerCase()
    .split(/\.\s+|\n/);
}
