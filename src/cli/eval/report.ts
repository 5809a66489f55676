import type { Figures } from '../../eval/evaluate.js';
import type { Answers } from '../../eval/scores.js';
import { grouped } from '../../support/numbers.js';
import { table } from '../terminal.js';

export interface Report {
  readonly window: number;
  readonly conversations: number;
  /** The model that answered, if one did. */
  readonly model: string | null;
  readonly results: readonly Figures[];
  /** That model's answers when it read nothing but the evidence. */
  readonly evidenceAlone: Answers | null;
}

const percent = (share: number | null): string => (share === null ? '-' : `${(100 * share).toFixed(1)}%`);
const counted = (count: number, noun: string): string => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;

function scored({ f1, f1Margin }: Answers): string {
  return f1Margin === null ? percent(f1) : `${percent(f1)} ± ${(100 * f1Margin).toFixed(1)}`;
}

export function asText({ window, conversations, model, results, evidenceAlone }: Report): string {
  const { requests = 0, questions = 0 } = results[0] ?? {};
  const sizes = [counted(conversations, 'conversation'), counted(requests, 'request'), counted(questions, 'question')];
  const heads = ['Policy', 'Mode', 'Evidence', 'Tokens sent', 'Prefix reuse', 'Too long'];
  const rows = results.map(({ policy, mode, evidence, tokensSent, prefixReuse, tooLong, ...answers }) => [
    ...[policy, mode, percent(evidence), tokensSent === null ? '-' : grouped(Math.round(tokensSent))],
    ...[percent(prefixReuse), grouped(tooLong), ...(model === null ? [] : [scored(answers)])],
  ]);
  if (evidenceAlone) rows.push(['evidence alone', ...heads.slice(1).map(() => '-'), scored(evidenceAlone)]);
  return [
    `${sizes.join(', ')}, in a window of ${grouped(window)} tokens`,
    '',
    table([model === null ? heads : [...heads, 'Answer F1'], ...rows]),
    '',
    'Evidence      questions whose evidence all reaches the model word for word; it says nothing of the answers',
    'Tokens sent   the mean of a request',
    'Prefix reuse  how much of a changed prompt the one before it began with, which a server can cache',
    'Too long      requests that do not fit the window',
    ...(model === null
      ? []
      : [`Answer F1     words shared by the expected answers and those of ${model}, with the 95% interval`]),
  ].join('\n');
}
