import { answersIn, type Message } from '../../messages/message.js';
import { atOrBefore, type Outline } from '../../messages/outline.js';
import { label, type Range } from '../../messages/range.js';
import { attributed, speakerOf } from '../../messages/speaker.js';
import { gistIn, notesOn } from './notes.js';
import { errorOf } from './outcome.js';
import { clip } from './text.js';
import type { Entry } from './work.js';

/** What stands for the messages from `at` up to `to`. */
export interface Line extends Entry {
  readonly to: number;
}

/** A turn of more messages than this gets a line for each round. */
const SHORT_TURN = 6;
const CALLS_SHOWN = 3;
const RESULT_CHARACTERS = 80;

/** The calls of the assistant's message at `at`, each with how it went. */
function callsAt(transcript: readonly Message[], at: number, end: number): string[] {
  const { actions } = notesOn(transcript[at]);
  const answers = [...answersIn(transcript, at)].filter(([index]) => index < end);
  const shown = actions.slice(0, CALLS_SHOWN).map((action, position) => {
    const { outcome } = notesOn(transcript[answers.find(([, place]) => place === position)?.[0] ?? -1]);
    const result = outcome && (errorOf(action, outcome) || (action.kind === 'edit' ? '' : outcome.upshot));
    return result ? `[${action.title}: ${clip(result, RESULT_CHARACTERS)}]` : `[${action.title}]`;
  });
  return actions.length > CALLS_SHOWN ? [...shown, `[+${actions.length - CALLS_SHOWN}]`] : shown;
}

/** Reads "#7-10 what was asked → [a call: its result] what was answered". */
function lineOf(transcript: readonly Message[], range: Range, inView: ReadonlySet<number>): string {
  let asked = '';
  let answer: string[] = [];
  // The last remark of each speaker, since several characters may answer one message.
  const remarks = new Map<string, string>();
  for (let at = range.from; at < range.to; at++) {
    const message = transcript[at];
    const gist = attributed(message, gistIn(message));
    if (message?.role === 'user' && !inView.has(at)) asked ||= gist;
    if (message?.role !== 'assistant') continue;
    answer = [...answer, ...callsAt(transcript, at, range.to)];
    if (gist) remarks.set(speakerOf(message), gist);
  }
  const remark = [...remarks.values()].join(' ');
  const endsOnCalls = transcript[range.to - 1]?.role !== 'assistant';
  const answered = (endsOnCalls ? [remark, ...answer] : [...answer, remark]).join(' ').trim();
  const line = [asked, answered && `→ ${answered}`].filter(Boolean).join(' ');
  return line && `${label(range)} ${line}`;
}

/**
 * A line for each turn or round of the sorted `ranges`, newest first, made only when asked for.
 * The user messages at the indexes `inView` are not repeated.
 */
export function* linesOf(
  transcript: readonly Message[],
  { turns, cuts }: Outline,
  ranges: readonly Range[],
  inView: ReadonlySet<number>,
): Generator<Line> {
  for (const range of ranges.toReversed()) {
    let inLongTurn = false;
    for (let { to } = range; to > range.from; ) {
      const turn = Math.max(range.from, atOrBefore(turns, to - 1) ?? 0);
      inLongTurn ||= to - turn > SHORT_TURN;
      const from: number = inLongTurn ? Math.max(turn, atOrBefore(cuts, to - 1) ?? 0) : turn;
      const text = lineOf(transcript, { from, to }, inView);
      if (text) yield { text, at: from, to };
      inLongTurn &&= from > turn;
      to = from;
    }
  }
}
