import type { Plan } from '../../compaction/plan.js';
import type { Profile } from '../../config/profile.js';
import { writeMessage } from '../../formats/chat-completions/write.js';
import { spokenText } from '../../messages/message.js';
import type { PromptMessage } from '../../messages/prompt-message.js';
import { label } from '../../messages/range.js';
import { joinArray, joinObject } from '../../support/json.js';
import { grouped } from '../../support/numbers.js';

export interface Report {
  readonly profile: Profile;
  readonly window: number;
  readonly before: { readonly messages: number; readonly tokens: number };
  readonly plan: Plan;
}

const PREVIEW = /^.{0,70}/u;

export function asJson({ profile, window, before, plan }: Report): string {
  const figures = {
    policy: profile.policy,
    mode: profile.name,
    window,
    tokensBefore: before.tokens,
    tokensAfter: plan.tokens,
    replyTokens: plan.budget.reply,
    folded: plan.layout.folds.map(({ from, to }) => ({ first: from + 1, last: to })),
    shortened: plan.prompt.flatMap(({ shortened, index = 0 }) => (shortened ? [index + 1] : [])),
  };
  const written = Object.entries(figures).map(([name, value]) => [name, JSON.stringify(value)]);
  return joinObject({ ...Object.fromEntries(written), messages: joinArray(plan.prompt.map(writeMessage)) });
}

/** A conversation may hold escape codes, which a terminal would obey. */
const printable = (text: string): string => text.replace(/[^\P{Cc}\n]/gu, ' ');

function row(number: string, role: string, tokens: string, text: string): string {
  return `${number.padStart(6)}  ${role.padEnd(9)}  ${tokens.padStart(7)}  ${text}`.trimEnd();
}

/** A line for the message, and in full the text that Pleat adds to it. */
function rowsOf({ role, message, index, shortened, before = [], after = [], tokens }: PromptMessage): string[] {
  const said = printable(shortened?.text || (message ? spokenText(message) : '')).replace(/\s+/g, ' ');
  const start = PREVIEW.exec(said)?.[0] ?? '';
  const text = `${shortened ? '(shortened) ' : ''}${start}${start === said ? '' : '…'}`;
  const added = (texts: readonly string[]): string[] =>
    texts.flatMap((text) => printable(text).split('\n')).map((line) => row('+', '', '', line));
  return [
    ...added(before),
    row(index === undefined ? '' : `#${index + 1}`, role, grouped(tokens), text),
    ...added(after),
  ];
}

export function asText({ profile, window, before, plan }: Report): string {
  const { folds } = plan.layout;
  const size = (tokens: number, messages: number): string =>
    `${grouped(tokens)} tokens in ${grouped(messages)} message${messages === 1 ? '' : 's'}`;
  const gone = `${profile.policy === 'compact' ? 'Folded: ' : 'Dropped:'} ${folds.map(label).join(', ')}`;
  return [
    row('', 'role', 'tokens', 'text'),
    ...plan.prompt.flatMap(rowsOf),
    '',
    `Window:  ${grouped(window)} tokens (policy ${profile.policy}, mode ${profile.name})`,
    `Before:  ${size(before.tokens, before.messages)}`,
    `After:   ${size(plan.tokens, plan.prompt.length)}${plan.tokens >= window ? ', which does not fit' : ''}`,
    ...(folds.length > 0 ? [gone] : []),
  ].join('\n');
}
