/** What a change to a session does, read from its records and its next request, without the change and with it. */

import { type Chapter, isByHand } from '../compaction/chapter.js';
import type { Plan } from '../compaction/plan.js';
import {
  contains,
  includes,
  label,
  overlaps,
  type Range,
  rangesOf,
  single,
  subtract,
  union,
} from '../messages/range.js';
import { wholeIn } from '../pipeline/describe-prompt.js';
import { placed } from '../session/edits.js';
import { leftOutIn, withBlanks } from '../session/left-out.js';
import { marksIn } from '../session/session.js';
import { versionOf } from '../session/undo.js';
import { grouped } from '../support/numbers.js';
import { oneLine } from '../support/text.js';
import { type EditContext, isStandIn, nameOf } from './context.js';
import { notesDropped, tracesOf, valuesReplaced } from './correction.js';
import { forecast } from './forecast.js';

export interface Effect {
  readonly text: string;
  /** The change falls short, or costs more than was asked for. */
  readonly isWarning: boolean;
}

export const note = (text: string): Effect => ({ text, isWarning: false });
export const warning = (text: string): Effect => ({ text, isWarning: true });

interface Side {
  readonly context: EditContext;
  readonly summaries: readonly Chapter[];
  readonly plan: Plan | undefined;
  /** The messages that the model does not see word for word. */
  readonly hidden: readonly Range[];
  /** Those of them that a person has left out. */
  readonly leftOut: readonly Range[];
  /** The summaries that it reads. */
  readonly used: readonly Chapter[];
}

interface Comparison {
  readonly before: Side;
  readonly after: Side;
  /** What the person pointed at. What happens elsewhere is a warning. */
  readonly range: Range | undefined;
  /** The summaries that only one side has in that version. */
  readonly gone: readonly Chapter[];
  readonly fresh: readonly Chapter[];
}

const MOST_LISTED = 8;

const isVersionOf = (one: Chapter, other: Chapter): boolean =>
  one.writtenAt === other.writtenAt && (one.id === other.id || one.story === other.story);

function joined(items: readonly string[]): string {
  const shown = items.length > MOST_LISTED ? [...items.slice(0, MOST_LISTED), 'more'] : items;
  return [shown.slice(0, -1).join(', '), shown.at(-1)].filter(Boolean).join(' and ');
}

const listed = (ranges: readonly Range[]): string => union(ranges).map(label).join(', ');

async function sideOf(context: EditContext): Promise<Side> {
  const { session, transcript } = context;
  const [summaries, plan] = [placed(session, transcript), await forecast(context)];
  const ids = new Set(plan?.layout.folds.flatMap(({ covers }) => covers.map(({ chapter }) => chapter)));
  const whole = plan && wholeIn({ plan, transcript });
  const hidden = whole ? rangesOf([...transcript.keys()].filter((index) => !whole.has(index))) : [];
  const leftOut = context.profile.policy === 'off' ? [] : leftOutIn(session, transcript);
  return { context, summaries, plan, hidden, leftOut, used: summaries.filter(({ id }) => ids.has(id)) };
}

function* deletions({ after, range, gone, fresh }: Comparison): Generator<Effect> {
  // An edit keeps the time of writing, and so do a move and an approval.
  const lost = gone.filter((old) => !fresh.some((other) => isVersionOf(other, old)));
  const verbFor = (old: Chapter): string =>
    fresh.some((other) => other.kind === old.kind && overlaps(other, old)) ? 'replaced' : 'deleted';
  for (const old of lost.filter(isByHand))
    yield warning(`The ${nameOf(old)}, which a person wrote, is ${verbFor(old)}.`);
  for (const verb of ['replaced', 'deleted']) {
    const names = lost.filter((old) => !isByHand(old) && verbFor(old) === verb).map(nameOf);
    if (names.length > 0) yield note(`The ${joined(names)} ${names.length > 1 ? 'are' : 'is'} ${verb}.`);
  }
  const approved = gone.filter(({ draft }) => !draft);
  const bare = subtract(approved, [...after.summaries, ...(range ? [range] : [])]);
  const hidden = subtract(bare, subtract(bare, after.hidden));
  if (hidden.length > 0) yield warning(`No summary is left for ${listed(hidden)}, so the digest stands in.`);
}

function* messages({ before, after, range }: Comparison): Generator<Effect> {
  const [folded, back] = [subtract(after.hidden, before.hidden), subtract(before.hidden, after.hidden)];
  const [leftOut, putBack] = [subtract(after.leftOut, before.leftOut), subtract(before.leftOut, after.leftOut)];
  const unasked = range ? subtract(folded, [range, ...leftOut]) : [];
  const asked = subtract(folded, [...unasked, ...leftOut]);
  const stillFolded = subtract(putBack, back);
  if (leftOut.length > 0) yield note(`The model gets nothing of ${listed(leftOut)}, in its place or quoted.`);
  if (stillFolded.length > 0) yield note(`The model may get parts of ${listed(stillFolded)} again.`);
  if (asked.length > 0) yield note(`The model no longer sees ${listed(asked)} word for word.`);
  if (back.length > 0) yield note(`The model sees ${listed(back)} word for word again.`);
  const must = after.summaries.some(isStandIn) ? 'may have to' : 'must';
  if (unasked.length > 0) yield warning(`To make room, ${listed(unasked)} ${must} be folded.`);

  const marksOf = ({ context }: Side): ReturnType<typeof marksIn> => marksIn(context.session, context.transcript);
  const [old, now] = [marksOf(before), marksOf(after)];
  const wanted = range && now.holds.some((hold) => contains(hold, range)) ? [range] : subtract(now.holds, old.holds);
  for (const hold of wanted.filter((one) =>
    subtract(after.hidden, after.leftOut).some((hidden) => overlaps(hidden, one)),
  )) {
    yield warning(`The window has no room for all of ${label(hold)}, so a summary or the digest stands in.`);
  }
  const wasUnsent = (pin: number): boolean => old.pins.includes(pin) && includes(before.hidden, pin);
  const unsent = now.pins.filter((pin) => includes(after.hidden, pin) && !wasUnsent(pin));
  const crowded = subtract(unsent.map(single), after.leftOut);
  const barred = subtract(unsent.map(single), crowded);
  if (crowded.length > 0) yield warning(`Pinned, but not sent for lack of room: ${listed(crowded)}.`);
  if (barred.length > 0) yield warning(`Pinned, but left out: ${listed(barred)}.`);
}

/** Whether the model reads a summary that a person wrote or asked for, and why not. */
function readingOf(summary: Chapter, { summaries, plan, used, context }: Side): Effect | undefined {
  const name = nameOf(summary);
  const isOver = (arc: Chapter): boolean => arc.kind === 'arc' && arc.id !== summary.id && contains(arc, summary);
  const arc = summaries.find((other) => isOver(other) && isByHand(other) && !other.draft);
  if (arc)
    return warning(`The model goes on reading the ${nameOf(arc)}, which a person edited. Edit or revert that too.`);
  if (!plan || context.profile.policy !== 'compact' || summaries.some((one) => isOver(one) && !one.draft))
    return undefined;
  const { folds } = plan.layout;
  if (!folds.some((fold) => contains(fold, summary)))
    return note(`The ${name} waits until all its messages are folded.`);

  const sent = oneLine(folds.map(({ text }) => text).join(' '));
  const facts = summary.facts.flatMap(({ byHand, value }) => (byHand ? value : []));
  const texts = [summary.story, ...(isByHand(summary) ? [summary.state, ...facts] : [])];
  if (used.includes(summary) && texts.every((text) => sent.includes(oneLine(text))))
    return note(`The model reads the ${name}.`);
  const room = `All summaries together get ${grouped(plan.budget.summary)} tokens of this window`;
  const will = isStandIn(summary) ? 'may' : 'will';
  return warning(
    `${room}, so the model ${will} not read all of this ${summary.kind}. Shorten it, or raise summary.share.`,
  );
}

function* readings({ before, after, range, gone, fresh }: Comparison): Generator<Effect> {
  const isNew = (one: Chapter): boolean => !gone.some((old) => isVersionOf(one, old));
  // How the model's other summaries are split and bound depends on what it writes.
  const isAsked = (one: Chapter): boolean => range !== undefined && label(one) === label(range);
  const written = fresh.filter((one) => !isByHand(one) && isNew(one) && (one.kind === 'chapter' || isAsked(one)));
  const drafts = fresh.filter(({ draft }) => draft);
  if (written.length > 0) yield note(`The model's summary of ${listed(written)} is added.`);
  if (drafts.length > 0)
    yield warning(`The summary of ${listed(drafts)} is still a draft, so the model reads it once it is approved.`);
  const chosen = fresh.filter((one) => !one.draft && (isByHand(one) || one.asked || !isNew(one)));
  for (const summary of chosen) {
    const effect = readingOf(summary, after);
    if (effect && (effect.isWarning || !isNew(summary) || isByHand(summary) || isAsked(summary))) yield effect;
  }

  const unread = before.used.filter(
    (old) =>
      after.summaries.some((now) => versionOf(now) === versionOf(old)) &&
      !after.used.some((other) => overlaps(other, old)) &&
      !fresh.some((other) => !other.draft && overlaps(other, old)) &&
      after.hidden.some((hidden) => overlaps(hidden, old)),
  );
  const reads = after.summaries.some(isStandIn) ? 'may no longer read' : 'no longer reads';
  if (unread.length > 0)
    yield warning(`The model ${reads} the ${joined(unread.map(nameOf))}, unless a turn recalls it.`);
}

function* corrections({ after, gone, fresh }: Comparison): Generator<Effect> {
  const transcript = withBlanks(after.context.session, after.context.transcript);
  for (const now of fresh.filter(isByHand)) {
    const old = gone.find(({ id }) => id === now.id);
    const values = old ? valuesReplaced(old, now) : [];
    const dropped = old ? notesDropped(old, now, values) : [];
    if (dropped.length > 0)
      yield warning(`These notes go too, since they repeat what you took out: ${dropped.join('; ')}.`);

    const byPlaces = new Map<string, string[]>();
    for (const value of values) {
      const { fields, summaries, messages } = tracesOf(value, now, after.summaries, transcript);
      const places = joined([
        ...(fields.length > 0 ? [`this ${now.kind}'s ${joined(fields)}`] : []),
        ...summaries.map((other) => `the ${nameOf(other)}`),
        ...rangesOf(messages).map(label),
      ]);
      if (places !== '') byPlaces.set(places, [...(byPlaces.get(places) ?? []), `“${value}”`]);
    }
    for (const [places, quoted] of [...byPlaces].slice(0, MOST_LISTED)) {
      yield warning(`${joined(quoted)} still ${quoted.length > 1 ? 'stand' : 'stands'} in ${places}.`);
    }
  }
}

function* timing({ before, after, fresh }: Comparison): Generator<Effect> {
  const promptOf = ({ plan }: Side): string =>
    JSON.stringify(
      plan?.prompt.map(({ message, shortened, before, after }) => [message?.id, shortened, before, after]),
    );
  const unwritten = fresh.filter((one) => isStandIn(one) && !one.draft);
  const isSure = unwritten.length === 0 || unwritten.some((one) => one.asked && after.used.includes(one));
  if (!isSure && listed(before.hidden) === listed(after.hidden))
    yield note('Whether the next request changes depends on what the model writes.');
  else if (promptOf(before) !== promptOf(after)) yield note('It applies from the next request.');
}

export async function effectsOf(without: EditContext, withIt: EditContext, range?: Range): Promise<Effect[]> {
  const [before, after] = [await sideOf(without), await sideOf(withIt)];
  const onlyIn = (one: Side, other: Side): Chapter[] => {
    const versions = new Set(other.summaries.map(versionOf));
    return one.summaries.filter((summary) => !versions.has(versionOf(summary))).sort((a, b) => a.from - b.from);
  };
  const comparison = { before, after, range, gone: onlyIn(before, after), fresh: onlyIn(after, before) };
  return [corrections, deletions, messages, readings, timing].flatMap((find) => [...find(comparison)]);
}
