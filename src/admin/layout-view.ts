import type { Chapter } from '../compaction/chapter.js';
import { type Fold, type Layout, UNTOUCHED } from '../compaction/checkpoint.js';
import { showHistory, summaryTokens } from '../compaction/render.js';
import { wordingFor } from '../config/wording.js';
import { outlineOf } from '../messages/outline.js';
import { contains, includes, outerFirst, type Range, subtract, union } from '../messages/range.js';
import { placed } from '../session/edits.js';
import { openPrompt } from '../session/last-prompt.js';
import { leftOutIn } from '../session/left-out.js';
import { marksIn } from '../session/session.js';
import { isInPlace, rangesWhere } from '../session/statuses.js';
import { versionOf } from '../session/undo.js';
import { describeRest } from '../summarizer/brake.js';
import { sum } from '../support/numbers.js';
import { type Counter, counterFor } from '../tokens/counter.js';
import type { EditContext } from './context.js';
import { forecast, hiddenBy } from './forecast.js';
import { numbersOf } from './ranges.js';
import { presencesOf } from './sent.js';
import type { FoldView, LayoutView, SummaryView } from './views.js';

/** The layout that the latest request used or, after a person's change, the one that the next will. */
async function layoutOf(context: EditContext): Promise<{ layout: Layout; isForecast: boolean }> {
  const { session, usage, profile } = context;
  const used = session.checkpoints.find(({ id }) => id === usage.latest?.checkpoint);
  const isEdited = session.edition !== (usage.latest?.edition ?? used?.edition ?? 0);
  const isForecast = isEdited || profile.name !== (usage.latest?.profile ?? profile.name);
  // `truncate` stores no checkpoint, but makes the same cut every time. An earlier release's record does not tell it.
  const isUnstored = !used && Boolean(usage.latest?.checkpoint) && !usage.latest?.frame;
  const planned = isForecast || isUnstored ? await forecast(context) : undefined;
  return { layout: planned?.layout ?? used ?? UNTOUCHED, isForecast: isForecast && planned !== undefined };
}

/** What is out of view, in indexes of the stored transcript. */
interface Shape {
  readonly folds: readonly Fold[];
  readonly hidden: readonly Range[];
  readonly shortened: readonly number[];
}

/** Undefined where the last prompt's record does not tell. */
async function shapeAsSent(context: EditContext, layout: Layout): Promise<Shape | undefined> {
  const prompt = context.received.length > 0 && (await openPrompt(context.services, context));
  const statuses = prompt ? presencesOf(prompt, context, context.transcript).map(({ status }) => status) : [];
  if (!prompt || statuses.some(({ extent }) => extent === 'unknown')) return undefined;
  // The other policies plan only with what the client sent, and `truncate` stores no checkpoint.
  const dropped = rangesWhere(statuses, ({ reason }) => reason === 'policy');
  return {
    folds: dropped.length > 0 ? dropped.map((range) => ({ ...range, text: '', covers: [] })) : layout.folds,
    hidden: rangesWhere(statuses, (status) => !isInPlace(status) && status.reason !== 'later'),
    shortened: statuses.flatMap(({ reason }, index) => (reason === 'shortened' ? index : [])),
  };
}

function shapeAsPlanned(context: EditContext, layout: Layout, counter: Counter): Shape {
  const { usage, received, profile } = context;
  const [outline, wording] = [outlineOf(received), wordingFor(profile.prompts, usage.latest?.window ?? undefined)];
  const input = { instructions: [], transcript: received, notes: [], outline, profile, counter, wording, rules: '' };
  const sent = received.length > 0 ? [...showHistory(input, layout)] : [];
  return {
    folds: layout.folds,
    hidden: hiddenBy(layout, context),
    shortened: sent.flatMap(({ index, shortened }) => (shortened && index !== undefined ? index : [])),
  };
}

function foldView({ received }: EditContext, fold: Fold, turns: readonly number[], counter: Counter): FoldView {
  const isStored = received.length > 0;
  return {
    ...numbersOf(fold),
    text: fold.text,
    turns: isStored ? turns.filter((turn) => includes([fold], turn)).length : null,
    tokensBefore: isStored ? sum(received.slice(fold.from, fold.to), (message) => counter.message(message)) : null,
    tokensAfter: summaryTokens(fold, counter),
    covers: fold.covers.map((cover) => ({ ...numbersOf(cover), summary: cover.chapter })),
  };
}

function summaryViews({ session, transcript }: EditContext, layout: Layout, counter: Counter): SummaryView[] {
  const all = placed(session, transcript).toSorted(outerFirst);
  const used = new Set(layout.folds.flatMap(({ covers }) => covers.map(({ chapter }) => chapter)));
  const arcs = all.filter(({ kind, id }) => kind === 'arc' && used.has(id));
  const statusOf = (summary: Chapter): SummaryView['status'] => {
    if (summary.draft) return 'draft';
    if (used.has(summary.id)) return 'used';
    return arcs.some((arc) => contains(arc, summary)) ? 'bound' : 'waiting';
  };
  return all.map((summary) => {
    const { from, to, fingerprint, opening, draft, unbound, ...fields } = summary;
    const [version, tokens] = [versionOf(summary), counter.text(summary.story)];
    return { ...fields, ...numbersOf(summary), version, tokens, status: statusOf(summary) };
  });
}

/** What the model sees of a session's messages, and what it reads instead of the others. */
export async function viewLayout(context: EditContext): Promise<LayoutView> {
  const { session, usage, transcript, received } = context;
  const counter = counterFor(usage.latest?.model ?? '');
  await counter.prepare(received);
  const { layout, isForecast } = await layoutOf(context);
  const { turns } = outlineOf(received);
  const marks = marksIn(session, transcript);
  const asSent = isForecast ? undefined : await shapeAsSent(context, layout);
  const { folds, hidden, shortened } = asSent ?? shapeAsPlanned(context, layout, counter);
  return {
    isForecast,
    folds: folds.map((fold) => foldView(context, fold, turns, counter)),
    hidden: hidden.map(numbersOf),
    shortened: shortened.map((index) => index + 1),
    pins: marks.pins.map((index) => index + 1),
    leftOut: union(leftOutIn(session, transcript)).map(numbersOf),
    restored: subtract(marks.holds, layout.folds).map(numbersOf),
    summaries: summaryViews(context, layout, counter),
    rest: describeRest(context.services.cache, context.key) ?? null,
  };
}
