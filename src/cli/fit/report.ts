import type { ChatRequest } from '../../formats/format.js';
import type { Plan, PlannedMessage } from '../../index.js';
import { label } from '../../messages/range.js';
import { joinObject, rawObject, splitObject } from '../../support/json.js';
import { counted, grouped } from '../../support/numbers.js';

const PREVIEW = /^.{0,70}/u;

export function asJson({ body, messages, ...figures }: Plan, window: number): string {
  const shortened = messages.flatMap(({ isShortened, number }) => (isShortened ? [number] : []));
  const { system, instructions, input, messages: list } = splitObject(body);
  return joinObject({ ...rawObject({ ...figures, window, shortened }), system, instructions, input, messages: list });
}

/** A conversation may hold escape codes, which a terminal would obey. */
const printable = (text: string): string => text.replace(/[^\P{Cc}\n]/gu, ' ');

function row(number: string, role: string, tokens: string, text: string): string {
  return `${number.padStart(6)}  ${role.padEnd(9)}  ${tokens.padStart(7)}  ${text}`.trimEnd();
}

/** A line for the message, and in full the text that Pleat adds to it. */
function rowsOf({ role, text: whole, number, isShortened, before, after, tokens }: PlannedMessage): string[] {
  const said = printable(whole).replace(/\s+/g, ' ');
  const start = PREVIEW.exec(said)?.[0] ?? '';
  const text = `${isShortened ? '(shortened) ' : ''}${start}${start === said ? '' : '…'}`;
  const added = (texts: readonly string[]): string[] =>
    texts.flatMap((text) => printable(text).split('\n')).map((line) => row('+', '', '', line));
  return [...added(before), row(number ? `#${number}` : '', role, grouped(tokens), text), ...added(after)];
}

export function asText(plan: Plan, window: number, request: ChatRequest): string {
  const folds = plan.folded.map(({ first, last }) => ({ from: first - 1, to: last }));
  const size = (tokens: number, messages: number): string =>
    `${grouped(tokens)} tokens in ${counted(messages, 'message')}`;
  const gone = `${plan.policy === 'compact' ? 'Folded: ' : 'Dropped:'} ${folds.map(label).join(', ')}`;
  return [
    row('', 'role', 'tokens', 'text'),
    ...plan.messages.flatMap(rowsOf),
    '',
    `Window:  ${grouped(window)} tokens (policy ${plan.policy}, mode ${plan.mode})`,
    `Before:  ${size(plan.tokensBefore, request.messages.length)}`,
    `After:   ${size(plan.tokensAfter, plan.messages.length)}${plan.tokensAfter >= window ? ', which does not fit' : ''}`,
    ...(folds.length > 0 ? [gone] : []),
  ].join('\n');
}
