import type { Answers } from '../../eval/answers.js';
import type { Row, Scoreboard } from '../../eval/evaluate.js';
import { counted, grouped } from '../../support/numbers.js';
import { table } from '../terminal.js';
import type { SavedRun } from './saved.js';

export interface Report extends Scoreboard {
  /** Of the sets that have none of their own. */
  readonly window: number;
  readonly conversations: number;
  /** The model that answered, if one did. */
  readonly model: string | null;
  /** The embedding model, if search went by meaning too. */
  readonly meaning: string | null;
}

type Figure = { [Key in keyof Row]: Row[Key] extends number | null ? Key : never }[keyof Row];

interface Unit {
  readonly scale: number;
  readonly digits: number;
  readonly sign: string;
}

const PERCENT: Unit = { scale: 100, digits: 1, sign: '%' };
const COUNT: Unit = { scale: 1, digits: 0, sign: '' };
const TIMES: Unit = { scale: 1, digits: 2, sign: 'x' };

const COLUMNS: readonly (readonly [figure: Figure, head: string, unit: Unit, meaning: string])[] = [
  ['needed', 'Needed', PERCENT, 'the share of what a question needs that is sent word for word'],
  ['newTokens', 'New tokens', COUNT, 'what a caching server must read anew for a question'],
  ['identifiers', 'Identifiers', PERCENT, "an agent's calls whose shortened prompt held every name that they repeat"],
  ['oldText', 'Old text', PERCENT, "an agent's edits whose shortened prompt held the text that they replace"],
  ['work', 'Work', TIMES, "all that a server with one slot reads anew, as a multiple of the conversations' size"],
  ['workInChats', 'Waited for', TIMES, 'the part of that work which it does while someone waits'],
  ['tokensSent', 'Tokens sent', COUNT, 'the mean of a request'],
  ['tooLong', 'Too long', COUNT, 'requests that do not fit the window'],
  ['f1', 'Answer F1', PERCENT, "words shared by the expected answers and the model's, with the 95% interval"],
];

function written(value: number, { scale, digits }: Unit, signDisplay?: 'exceptZero'): string {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay };
  return (value * scale).toLocaleString('en-US', options);
}

function cellOf(row: Partial<Row>, figure: Figure, unit: Unit, before: unknown): string {
  const value = row[figure];
  if (typeof value !== 'number') return '-';
  const margin = figure === 'f1' && typeof row.f1Margin === 'number' ? ` ± ${written(row.f1Margin, unit)}` : '';
  const change = typeof before === 'number' ? ` (${written(value - before, unit, 'exceptZero')})` : '';
  return written(value, unit) + unit.sign + margin + change;
}

function savedRowFor({ set, window, policy }: Row, saved?: SavedRun): SavedRun['results'][number] | undefined {
  return saved?.results.find((row) => row.set === set && row.window === window && row.policy === policy);
}

const searchOf = (meaning: string | null): string => (meaning ? `words and by meaning (${meaning})` : 'words alone');

function headingOf({ results, conversations, model, meaning }: Report): string {
  const rows = results.filter(({ policy }) => policy === results[0]?.policy);
  const total = (figure: 'requests' | 'questions'): number => rows.reduce((all, row) => all + row[figure], 0);
  const sizes = [
    counted(conversations, 'conversation'),
    counted(total('requests'), 'request'),
    counted(total('questions'), 'question'),
  ];
  const answers = model === null ? '' : `; answers by ${model}`;
  return `${sizes.join(', ')}; mode ${results[0]?.mode}; search by ${searchOf(meaning)}${answers}`;
}

/** What the brackets mean, and what would make them mislead. */
function notesOn({ results, meaning }: Report, saved: SavedRun): string[] {
  const differs = (row: Row): boolean =>
    (['questions', 'requests'] as const).some((size) => {
      const before = savedRowFor(row, saved)?.[size];
      return row[size] > 0 && Boolean(before) && before !== row[size];
    });
  const notes = [
    'In brackets is the difference from the saved run.',
    results.some((row) => !savedRowFor(row, saved)) && 'A row without brackets is not in that run.',
    saved.meaning !== meaning && `That run searched by ${searchOf(saved.meaning)}.`,
    results.some(differs) && 'That run had other questions or requests.',
  ];
  return ['', notes.filter(Boolean).join(' ')];
}

/** One table, without the columns that have no figure. */
export function asText(report: Report, saved?: SavedRun): string {
  const { results, evidenceAlone } = report;
  const columns = COLUMNS.filter(([figure]) => results.some((row) => row[figure] !== null));
  const cellsOf = (row: Row | Answers, before?: Record<string, unknown>): string[] =>
    columns.map(([figure, , unit]) => cellOf(row, figure, unit, before?.[figure]));
  return [
    headingOf(report),
    '',
    table([
      ['Set', 'Window', 'Policy', ...columns.map(([, head]) => head)],
      ...results.map((row) => [row.set, grouped(row.window), row.policy, ...cellsOf(row, savedRowFor(row, saved))]),
      ...(evidenceAlone ? [['all', '-', 'evidence alone', ...cellsOf(evidenceAlone)]] : []),
    ]),
    '',
    table(columns.map(([, head, , meaning]) => [head, meaning])),
    ...(saved ? notesOn(report, saved) : []),
  ].join('\n');
}
