import { parseJson } from '../support/json.js';

/** Errors are short. What is longer echoes the request, and is not worth searching. */
const LONGEST = 8192;

const parsed = (text: string): unknown => parseJson(text) ?? text;

/** The fields that explain an error. Others, such as `input` and `failed_generation`, quote the chat. */
const EXPLAINING = ['error', 'response', 'message', 'detail', 'msg', 'loc', 'param', 'code', 'type', 'metadata', 'raw'];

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
    Boolean(Object(item).error ?? Object(item).response?.error) ||
    (typeof Object(item).message === 'string' && !Object(item).choices);
  if (status < 400 && ![json].flat().some(isError)) return '';
  return wordsIn(json, 10).join('\n').slice(0, LONGEST);
}

/** The names that servers give to the output limit. */
const OUTPUT_LIMIT = /\b(?:max_?(?:output|completion|new|gen)?_?tokens|num_predict|n_predict)\b/gi;

/** An error's text in lower case, with codes such as `ContextWindowExceeded` as words, and 8,192 as 8192. */
function sentencesOf(errorBody: string): string[] {
  return errorBody
    .replace(/_|(?<=[a-z])(?=[A-Z][a-z])/g, ' ')
    .replace(/(?<=\d),(?=\d{3}\b)/g, '')
    .toLowerCase()
    .split(/\.\s+|\n/);
}

export interface Overflow {
  /** The most tokens that the server takes. */
  readonly limit?: number;
  /** The prompt's size, only where the server gives the true one. */
  readonly promptTokens?: number;
  /** How many tokens too many, where the server says that and not its limit. */
  readonly excess?: number;
}

/** `#` reads a number of tokens: one that is not part of a sum, and has no other unit. */
const pattern = (source: string): RegExp =>
  new RegExp(source.replace('#', '([1-9]\\d{0,8})\\b(?!\\.\\d| \\+| ?(?:char|byte|[kmg]i?b\\b|image|message))'), 'g');

const CONTEXT = '(?:context (?:length|window|size|limit)|\\bn ctx|max (?:model|seq) len)';
const TOO_MUCH = '(?:exceed|overflow|too (?:long|large|big|many)|(?:longer|larger|greater|more) than|not fit|>|<=)';
/** What may stand between a quantity's name and its number. "At least", "about" and "by" may not. */
const LINK =
  '(?:\\W+(?:is|of|only|has|contains|resulted in|too long|allowed|number|count|length|prompt|input|tokens?))*[^\\w.]+';

/** A sentence tells of an overflow if it matches every pattern of one row. */
const SIGNS = [
  [`${CONTEXT}|\\btokens? (?:limit|count)`, TOO_MUCH],
  ['\\b(?:prompt|inputs?|messages?|conversation|request)\\b', '\\btokens\\b', TOO_MUCH],
  ['\\b(?:prompt|input) length', `${TOO_MUCH}|\\b(?:max|maximum|range)\\b`],
  ['\\b(?:prompt|input|messages?|conversation) (?:(?:is|are|was) )?(?:too long|exceeds (?:the )?max\\w* length)'],
  [`(?:maximum ${CONTEXT} is|${CONTEXT} (?:is|of) only) \\d|reduce the length of the (?:messages|prompt|input)`],
].map((row) => row.map((source) => new RegExp(source)));

/** OpenAI and Groq: more than the account may send in a minute, so waiting does not help. */
const OVER_ALLOWANCE = /request too large for .{1,300} tokens per min.{0,20}: limit ([1-9]\d{0,8}), requested/;
/** Errors about rate limits and billing mention too many tokens as well. */
const OF_ACCOUNT = /rate ?limit|throttl|quota|credits|budget has|\bper[ -](?:sec|min|hour|day|month)|daily|please wait/;
const ACCOUNT_STATUSES = new Set([401, 402, 403, 429]);

/** A smaller number is a status or a count of something else. */
const LEAST_LIMIT = 512;
/** The first that matches counts. */
const LIMITS = [
  // A number that itself exceeds something is the prompt's.
  `${CONTEXT}${LINK}#(?!\\W*(?:tokens\\W*)?(?:is )?${TOO_MUCH})`,
  // A bare "limit (2013)" is MiniMax's error code.
  `(?:\\bmax(?:imum)?|\\blimit(?= of| is|:)|token limit|<=)${LINK}#`,
  `#[ -](?:tokens? )?(?:maximum|limit|context)`,
  '(?:> |length should be \\[1, )#',
].map(pattern);
/** The prompt's share of a sum with the output limit. */
const PROMPT_SHARE = /\((\d+) in the messages|(\d+) \+ \d+ >/;
const PROMPT = pattern(`\\b(?:prompt|input|request|messages|got)${LINK}#`);
const EXCESS = pattern(`${CONTEXT} by #`);

const numbersIn = (text: string, wording: RegExp): number[] =>
  [...text.matchAll(wording)].map(([, digits]) => Number(digits));

function tellsOfOverflow(sentence: string): boolean {
  const isOfOutputAlone = /\b(?:output|completion)\b/.test(sentence) && !/prompt|input|message|reduce/.test(sentence);
  return !isOfOutputAlone && SIGNS.some((row) => row.every((sign) => sign.test(sentence)));
}

function sizesIn(text: string): Overflow {
  const limit = LIMITS.flatMap((wording) => numbersIn(text, wording)).find((tokens) => tokens >= LEAST_LIMIT);
  if (limit === undefined) {
    const [excess] = numbersIn(text, EXCESS);
    return excess ? { excess } : {};
  }
  const share = Number(PROMPT_SHARE.exec(text)?.slice(1).join(''));
  const promptTokens = share || numbersIn(text, PROMPT).find((tokens) => tokens > limit);
  return promptTokens ? { limit, promptTokens } : { limit };
}

/** What an error says of a prompt that was too long, or undefined if it is about something else. */
export function readOverflow(status: number, body: string): Overflow | undefined {
  const sentences = sentencesOf(errorTextIn(status, body).replace(OUTPUT_LIMIT, 'output'));
  const text = sentences.join('. ');
  const [, allowance] = OVER_ALLOWANCE.exec(text) ?? [];
  if (allowance) return { limit: Number(allowance) };
  if (ACCOUNT_STATUSES.has(status) || OF_ACCOUNT.test(text)) return undefined;
  return sentences.some(tellsOfOverflow) ? sizesIn(text) : undefined;
}

const TOOLS = /\btools\b|\btool (?:use|choice)\b|\b(?:tool|function) call/;
const UNSUPPORTED =
  /(?:not|n't) (?:support|enabled|allowed|available|be (?:used|combined))|unsupported|incompatible|requires --|no endpoints/;

/** Statuses that always blame the request. */
const BAD_REQUESTS = new Set([400, 422]);
/** Statuses with which servers turn down a request for what it holds. */
const REFUSALS = new Set([...BAD_REQUESTS, 404, 500, 501]);

/** Whether the error says that the model or the server takes no `tools`, at least in such a request. */
export function refusesTools(status: number, body: string): boolean {
  return sentencesOf(errorTextIn(status, body)).some((sentence) => TOOLS.test(sentence) && UNSUPPORTED.test(sentence));
}

/** Whether the same request would be refused again, for another reason than its length. */
export function isBadRequest(status: number, body: string): boolean {
  return BAD_REQUESTS.has(status) && !readOverflow(status, body);
}

/** A gateway may refuse a field under the name that its provider has for it. */
const plainField = (name: string): string => name.replace(OUTPUT_LIMIT, 'max_tokens').replaceAll('_', '').toLowerCase();

/** Which of `fields` the error refuses: the first that it names, since a later one is its advice. */
export function refusedField(status: number, body: string, fields: readonly string[]): string | undefined {
  if (!REFUSALS.has(status) || readOverflow(status, body)) return undefined;
  const words = errorTextIn(status, body).match(/\w+/g) ?? [];
  const meant = (word: string): string | undefined =>
    fields.includes(word) ? word : fields.find((field) => plainField(field) === plainField(word));
  return words.map(meant).find(Boolean);
}

/** Which optional fields to leave out of requests to one model. */
export interface Omissions {
  readonly refused: readonly string[];
  /** Left out together after a refusal that named none. Each later request tries one of them again. */
  readonly suspects: readonly string[];
  /** The suspect that this request carries. */
  readonly onTrial?: string | undefined;
}

export function nextOmissions({ refused, suspects }: Omissions = { refused: [], suspects: [] }): Omissions {
  return { refused, suspects: suspects.slice(1), onTrial: suspects[0] };
}

/** What to leave out after a request with the optional fields `sent` was refused. Undefined if nothing would help. */
export function afterRefusal(
  omissions: Omissions,
  sent: readonly string[],
  status: number,
  body: string,
): Omissions | undefined {
  const { refused, suspects, onTrial } = omissions;
  const named = refusedField(status, body, sent);
  if (named) return { ...omissions, refused: [...refused, named] };
  if (!isBadRequest(status, body) || sent.length === 0) return undefined;
  if (onTrial) return { refused: [...refused, onTrial], suspects };
  // The output limit goes last, since it bounds what a request can cost.
  const others = sent.filter((field) => plainField(field) !== 'maxtokens');
  return { refused, suspects: [...(others.length > 0 ? others : sent), ...suspects] };
}

/** Whether the server has no such route, and does not merely lack something that the request names. */
export function lacksRoute(status: number, body: string): boolean {
  const text = errorTextIn(status, body);
  // LM Studio says so with status 200.
  return (
    /^unexpected endpoint/i.test(text) ||
    ([404, 405, 501].includes(status) && !/model|item|conversation|previous|endpoints/i.test(text))
  );
}
