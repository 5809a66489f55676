import { answersIn, type Message, type Role } from '../../messages/message.js';
import { atOrBefore, outlineOf } from '../../messages/outline.js';
import { includes, type Range } from '../../messages/range.js';
import { attributed, speakerOf } from '../../messages/speaker.js';
import { eachPaced } from '../../support/pace.js';
import type { Action } from './action.js';
import { openingOf } from './goal.js';
import type { Identifier } from './identifiers.js';
import { hiddenPart, type InHand, inHandOf } from './in-hand.js';
import { type Line, linesOf } from './lines.js';
import { isUnread, type Notes, notesOn } from './notes.js';
import { type Rule, type Said, standingAfter } from './standing.js';
import { fromBothEnds } from './text.js';
import { commonRoot, type Entry, Work } from './work.js';

type Named = Entry & Pick<Identifier, 'name'>;

/** What code alone can tell of the folded messages. Each list comes in the order in which it deserves room. */
export interface Digest extends Readonly<Omit<ReturnType<Work['lists']>, 'steps'>> {
  readonly inHand: InHand;
  /** The folder that is left out of the paths in the lists, or ''. */
  readonly root: string;
  readonly opening: readonly Entry[];
  /** Oldest first. */
  readonly instructions: readonly Rule[];
  readonly identifiers: readonly Named[];
  /** The lines of `ranges`, without the words of the user messages at the indexes `inView`. */
  lines(ranges: readonly Range[], inView: readonly number[]): Iterable<Line>;
}

/** More than any summary has room for. */
const MOST_IDENTIFIERS = 150;

/** Reads the messages not yet seen without blocking, so that a digest of them is made at once. */
export function prepareDigest(transcript: readonly Message[]): Promise<void> {
  // Messages are read in order, so in a chat that was seen before, only the last few can be new.
  const middle = transcript[transcript.length >> 1];
  const from = middle && isUnread(middle) ? 0 : transcript.findLastIndex((message) => !isUnread(message)) + 1;
  return eachPaced(transcript.slice(from), notesOn);
}

/** Messages between two folds count too, since they can settle an error or a to-do. */
function workIn(transcript: readonly Message[], { from, to }: Range): Work {
  const work = new Work();
  let calls: readonly Action[] = [];
  let answers = new Map<number, number>();
  for (let at = from; at < to; at++) {
    const { todos, actions, outcome } = notesOn(transcript[at]);
    work.note(todos, at);
    if (transcript[at]?.role === 'assistant') [calls, answers] = [actions, answersIn(transcript, at)];
    const action = outcome && calls[answers.get(at) ?? -1];
    if (action) work.record(action, outcome, at);
  }
  return work;
}

function statementsAt(transcript: readonly Message[], at: number): Said[] {
  const message = transcript[at];
  return message ? notesOn(message).statements.map((said) => ({ ...said, at, speaker: speakerOf(message) })) : [];
}

/** The opening request without the instructions in it that have ended. */
function withoutEnded({ text, at }: Entry, ended: readonly Rule[]): Entry {
  const own = ended.filter((rule) => rule.at === at);
  return { text: own.reduce((rest, rule) => rest.replace(rule.text, ''), text).trim(), at };
}

/** The user's come first, with the words that introduce them. Then those used in calls, then the assistant's. */
function identifiersAt(transcript: readonly Message[], indexes: readonly number[]): Named[] {
  const found = new Map<string, Named>();
  const collect = (role: Role, order: readonly number[], source: (notes: Notes) => readonly Identifier[]): void => {
    for (const at of order) {
      if (found.size >= MOST_IDENTIFIERS) return;
      if (transcript[at]?.role !== role) continue;
      for (const { name, phrase } of source(notesOn(transcript[at]))) {
        if (!found.has(name)) found.set(name, { name, text: role === 'user' ? phrase : name, at });
      }
    }
  };
  const newest = indexes.toReversed();
  collect('user', fromBothEnds(indexes), ({ identifiers }) => identifiers);
  collect('assistant', newest, ({ actions }) => actions.flatMap(({ identifiers }) => identifiers));
  // The prices that an assistant quotes are many, and mean nothing apart from what they buy.
  collect('assistant', newest, ({ identifiers }) => identifiers.filter(({ name }) => !/^[$€£]/.test(name)));
  return [...found.values()];
}

/** It tells of the folded messages alone. What follows them only decides which task is the one in hand. */
export function digestOf(transcript: readonly Message[], folds: readonly Range[]): Digest {
  const outline = outlineOf(transcript);
  // Where a fold ends inside a turn, that turn's user message stays in the prompt.
  const inner = folds.filter(({ to }) => to < transcript.length);
  const staying = new Set(inner.flatMap(({ to }) => atOrBefore(outline.turns, to) ?? []));
  const isHidden = (at: number): boolean => includes(folds, at) && !staying.has(at);
  const hidden = (entries: readonly Entry[]): Entry[] => entries.filter(({ at }) => isHidden(at));
  const indexes: number[] = [];
  for (const { from, to } of folds) for (let at = from; at < to; at++) if (!staying.has(at)) indexes.push(at);
  const work = workIn(transcript, { from: folds[0]?.from ?? 0, to: folds.at(-1)?.to ?? 0 }).lists();
  const { standing, ended } = standingAfter(indexes.flatMap((at) => statementsAt(transcript, at)));
  const opening = hidden(openingOf(transcript, outline.turns)).map((entry) => withoutEnded(entry, ended));
  const unquoted = [...staying, ...ended.map(({ at }) => at)];
  const inHand = inHandOf(transcript);
  const steps = inHand.plans.some(({ isCall }) => isCall) ? [] : work.steps;
  const root = commonRoot(hidden([...work.filesChanged, ...work.filesRead]).map(({ text }) => text));
  const relative = (text: string): string => text.replace(root, '');
  // A path that the agent wrote from its working folder must not seem to start at the root.
  const listed = (files: readonly Entry[]): Entry[] =>
    hidden(files).map(({ text, at }) => ({ text: root && /^\w[^:]/.test(text) ? `./${text}` : relative(text), at }));
  return {
    inHand: hiddenPart(inHand, isHidden),
    root,
    opening: opening.filter(({ text }) => text !== ''),
    instructions: standing.map((rule) => ({ ...rule, text: attributed(transcript[rule.at], rule.text) })),
    errors: hidden(work.errors),
    todos: hidden([...steps, ...work.todos]),
    filesChanged: listed(work.filesChanged),
    commits: hidden(work.commits),
    filesRead: listed(work.filesRead),
    identifiers: identifiersAt(transcript, indexes).map((named) => ({ ...named, name: relative(named.name) })),
    lines: (ranges, inView) => linesOf(transcript, outline, ranges, new Set([...unquoted, ...inView])),
  };
}
