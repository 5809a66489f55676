import type { Chapter } from '../compaction/chapter.js';
import type { Plan } from '../compaction/plan.js';
import { contains, includes, label, overlaps, type Range, subtract } from '../messages/range.js';
import { isByHand, placed } from '../session/edits.js';
import { marksIn } from '../session/session.js';
import { versionOf } from '../session/undo.js';
import { grouped } from '../support/numbers.js';
import { type EditContext, nameOf } from './context.js';
import { forecast, hiddenBy } from './forecast.js';

/** What any change to a session does, found by planning the next request without it and with it. */

export interface Effect {
  readonly text: string;
  /** The change falls short, or costs more than was asked for. */
  readonly isWarning: boolean;
}

export const note = (text: string): Effect => ({ text, isWarning: false });
export const warning = (text: string): Effect => ({ text, isWarning: true });

/** What a change is about. */
export interface Subject {
  readonly range?: Range;
  /** The ids of the summaries that it is meant to remove or replace. */
  readonly ids?: readonly string[];
  /** Whatever it removes is what an earlier change added. */
  readonly isUndo?: boolean;
}

interface Side {
  readonly context: EditContext;
  readonly summaries: readonly Chapter[];
  readonly plan: Plan | undefined;
  readonly hidden: readonly Range[];
  /** The summaries that the model reads. */
  readonly used: readonly Chapter[];
}

async function sideOf(context: EditContext): Promise<Side> {
  const summaries = placed(context.session, context.transcript);
  const plan = await forecast(context);
  const ids = new Set(plan?.layout.folds.flatMap(({ covers }) => covers.map(({ chapter }) => chapter)));
  const used = summaries.filter(({ id }) => ids.has(id));
  return { context, summaries, plan, hidden: plan ? hiddenBy(plan.layout, context) : [], used };
}

const listed = (ranges: readonly Range[]): string => ranges.map(label).join(', ');

function* deletions(before: Side, after: Side, { ids = [], isUndo }: Subject): Generator<Effect> {
  for (const old of isUndo ? [] : before.summaries) {
    const now = after.summaries.filter((other) => other.kind === old.kind && label(other) === label(old));
    const isKept = after.summaries.some((other) => other.story === old.story && overlaps(other, old));
    if (isKept || now.some(isByHand)) continue;
    const fate = `is ${now.length > 0 ? 'replaced' : 'deleted'}`;
    if (isByHand(old)) yield warning(`The ${nameOf(old)}, which a person wrote, ${fate}.`);
    else if (ids.includes(old.id) || now.length > 0) yield note(`The ${nameOf(old)} ${fate}.`);
    else if (old.kind === 'arc') yield note(`The ${nameOf(old)} is deleted, to be bound again.`);
    else yield warning(`The ${nameOf(old)} is deleted, since summaries cannot overlap.`);
  }
}

function* messages(before: Side, after: Side, { range }: Subject): Generator<Effect> {
  const [folded, back] = [subtract(after.hidden, before.hidden), subtract(before.hidden, after.hidden)];
  const unasked = range ? subtract(folded, [range]) : [];
  const asked = subtract(folded, unasked);
  if (asked.length > 0) yield note(`The model no longer sees ${listed(asked)} word for word.`);
  if (back.length > 0) yield note(`The model sees ${listed(back)} word for word again.`);
  if (unasked.length > 0) yield warning(`To make room, ${listed(unasked)} must be folded.`);

  const marksOf = ({ context }: Side): ReturnType<typeof marksIn> => marksIn(context.session, context.transcript);
  const [old, now] = [marksOf(before), marksOf(after)];
  const wanted = range && now.holds.some((hold) => contains(hold, range)) ? [range] : subtract(now.holds, old.holds);
  for (const hold of wanted.filter((one) => after.hidden.some((hidden) => overlaps(hidden, one)))) {
    yield warning(`The window has no room for all of ${label(hold)}, so a summary or the digest stands for it.`);
  }
  const wasUnsent = (pin: number): boolean => old.pins.includes(pin) && includes(before.hidden, pin);
  const unsent = now.pins.filter((pin) => includes(after.hidden, pin) && !wasUnsent(pin));
  if (unsent.length > 0) {
    yield warning(`Pinned, but not sent for lack of room: ${listed(unsent.map((from) => ({ from, to: from + 1 })))}.`);
  }
}

/** Why the model will not read all of a summary that is new or changed. */
function unread(summary: Chapter, { summaries, plan, used, context }: Side): Effect | undefined {
  const isOver = (arc: Chapter): boolean => arc.kind === 'arc' && arc.id !== summary.id && contains(arc, summary);
  const arc = summaries.find((other) => isOver(other) && isByHand(other) && !other.draft);
  if (arc)
    return warning(`The model goes on reading the ${nameOf(arc)}, which a person edited. Edit or revert that too.`);
  if (!plan || context.profile.policy !== 'compact' || used.some(isOver)) return undefined;
  const { folds } = plan.layout;
  if (!folds.some((fold) => contains(fold, summary))) {
    return note(`The model reads the ${nameOf(summary)} once its messages are folded.`);
  }
  const flat = (text: string): string => text.replace(/\s+/g, ' ');
  const sent = flat(folds.map(({ text }) => text).join(' '));
  const facts = summary.facts.flatMap(({ byHand, value }) => (byHand ? value : []));
  const texts = [summary.story, ...(isByHand(summary) ? [summary.state, ...facts] : [])];
  if (texts.every((text) => sent.includes(flat(text)))) return undefined;
  const room = `All summaries together get ${grouped(plan.budget.summary)} tokens of this window`;
  return warning(
    `${room}, so the model will not read all of this ${summary.kind}. Shorten it, or raise summary.share.`,
  );
}

function* readings(before: Side, after: Side, { range }: Subject): Generator<Effect> {
  const known = new Set(before.summaries.map(versionOf));
  const isAsked = (summary: Chapter): boolean => range !== undefined && overlaps(range, summary);
  for (const summary of after.summaries.filter((one) => isAsked(one) && !known.has(versionOf(one)))) {
    const draft = `The ${summary.kind} ${label(summary)} is still a draft, so the model reads it once it is approved.`;
    const effect = summary.draft ? warning(draft) : unread(summary, after);
    if (effect) yield effect;
  }
  const isCrowdedOut = (old: Chapter): boolean =>
    after.summaries.some(({ id }) => id === old.id) &&
    after.plan?.layout.folds.some((fold) => fold.text !== '' && contains(fold, old)) === true &&
    !after.used.some((other) => overlaps(other, old));
  const crowdedOut = before.used.filter(isCrowdedOut);
  if (crowdedOut.length > 0) yield warning(`No room is left for the summary of ${listed(crowdedOut)}.`);
}

export async function effectsOf(without: EditContext, withIt: EditContext, subject: Subject): Promise<Effect[]> {
  const [before, after] = [await sideOf(without), await sideOf(withIt)];
  const promptOf = ({ plan, hidden }: Side): string => JSON.stringify([plan?.layout.folds, hidden]);
  const applies = promptOf(before) === promptOf(after) ? [] : [note('It applies from the next request.')];
  return [...[deletions, messages, readings].flatMap((find) => [...find(before, after, subject)]), ...applies];
}
