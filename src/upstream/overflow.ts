import { errorTextIn, OUTPUT_LIMIT, sentencesOf } from './error-body.js';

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
/** Complaints of pace and money speak of too many tokens as well. */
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
