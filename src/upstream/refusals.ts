import { errorTextIn, OUTPUT_LIMIT, sentencesOf } from './error-body.js';
import { readOverflow } from './overflow.js';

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

/** A gateway may complain of a field under the name that its provider has for it. */
const plainField = (name: string): string => name.replace(OUTPUT_LIMIT, 'max_tokens').replaceAll('_', '').toLowerCase();

/** Which of `fields` the error complains of: the first that it names, since a later one is its advice. */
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
