/** The answer to `/context`. */

import type { Breakdown } from '../compaction/breakdown.js';
import { locate } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { includes, label, rangesOf } from '../messages/range.js';
import { describeRest } from '../summarizer/brake.js';
import { grouped, sum } from '../support/numbers.js';
import type { RequestContext } from './context.js';
import { type Deferral, deferredOf } from './deferral.js';
import type { PreparedPrompt } from './prompt.js';

const PARTS: Record<keyof Breakdown, string> = {
  instructions: 'Instructions',
  rules: 'Rules',
  memories: 'Memories',
  tools: 'Tool schemas',
  summaries: 'Summaries',
  recalled: 'Recalled text',
  history: 'History',
  toolResults: 'Tool results',
  reply: 'Room for the reply',
};

const BY_HAND = 'Left out in the inspector, and never recalled';
const DEFERRED_SHOWN = 20;
const RANGES_SHOWN = 12;

function describeDeferred(deferral: Deferral): string {
  const { names, tokens } = deferredOf(deferral);
  const more = names.length > DEFERRED_SHOWN ? ` and ${grouped(names.length - DEFERRED_SHOWN)} more` : '';
  const count = `${grouped(names.length)} of ${grouped(deferral.catalogue.tools.length)} tools`;
  return `Deferred: ${count} (${grouped(tokens)} tokens): ${names.slice(0, DEFERRED_SHOWN).join(', ')}${more}.`;
}

/** Such as "#1-4, #9". */
export function labelsOf(indexes: readonly number[]): string {
  const ranges = rangesOf(indexes);
  const more = ranges.length > RANGES_SHOWN ? ' and more' : '';
  return ranges.slice(0, RANGES_SHOWN).map(label).join(', ') + more;
}

/** The messages that a prompt holds word for word. */
export function wholeIn({ plan, transcript }: Pick<PreparedPrompt, 'plan' | 'transcript'>): Set<number> {
  // Pleat may have added a note to a result.
  const isWhole = (index: number, text?: string): boolean => text?.startsWith(transcript[index]?.text ?? '') ?? true;
  return new Set(
    plan.prompt.flatMap(({ index, message, shortened }) =>
      index !== undefined && !message?.leftOut && isWhole(index, shortened?.text) ? index : [],
    ),
  );
}

function describeLeftOut({ counter, profile }: RequestContext, prepared: PreparedPrompt): string[] {
  const { plan, transcript } = prepared;
  const [whole, sent] = [wholeIn(prepared), new Set(plan.prompt.map(({ index }) => index))];
  const summarised = plan.layout.folds.flatMap(({ covers }) => covers.filter(({ chapter }) => chapter !== null));
  const kinds = new Map<string, number[]>();
  function kindOf(index: number): string {
    if (transcript[index]?.leftOut) return BY_HAND;
    if (sent.has(index)) return 'Shortened';
    if (profile.policy !== 'compact') return 'Dropped';
    return includes(summarised, index) ? 'Folded into a summary' : 'Folded, with some passages quoted';
  }
  for (const index of transcript.keys()) {
    if (!whole.has(index) && !kinds.get(kindOf(index))?.push(index)) kinds.set(kindOf(index), [index]);
  }
  if (kinds.size === 0) return ['No message is left out.'];
  const lines = [...kinds].map(([kind, indexes]) => {
    if (kind === BY_HAND) return `- ${kind}: ${labelsOf(indexes)}`;
    const tokens = sum(indexes, (index) => counter.message(transcript[index] as Message));
    return `- ${kind}: ${labelsOf(indexes)} (${grouped(tokens)} tokens in full)`;
  });
  const isRecalled = profile.recall.mode !== 'off' && kinds.size > Number(kinds.has(BY_HAND));
  return [
    `Left out:\n\n${lines.join('\n')}`,
    isRecalled ? 'What a message needs of these can be recalled for it.' : '',
  ];
}

export function describePrompt(context: RequestContext, prepared: PreparedPrompt): string {
  const { profile } = context;
  const { limits, tokens, breakdown, deferral } = prepared;
  const { window } = limits;
  const use = window
    ? `${grouped(tokens)} of ${grouped(window)} tokens (${Math.round((100 * tokens) / window)}%)`
    : `${grouped(tokens)} tokens, in a window of unknown size`;
  const parts = Object.entries(PARTS).flatMap(([part, name]) => {
    const size = breakdown[part as keyof Breakdown];
    return size > 0 && (window || part !== 'reply') ? [`- ${name}: ${grouped(size)}`] : [];
  });
  const whole = wholeIn(prepared);
  const pinned = pinsIn(context).filter((index) => whole.has(index));
  const paragraphs = [
    `Context: ${use}. Your next message comes on top, with anything that is recalled for it.`,
    parts.join('\n'),
    ...describeLeftOut(context, prepared),
    pinned.length > 0 && `Pinned: ${labelsOf(pinned)}.`,
    deferral && describeDeferred(deferral),
    describeRest(context.services.cache, context.handle.key),
    `Policy: ${profile.policy}. Mode: ${profile.name}.`,
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}

export function pinsIn({ handle, whole }: RequestContext): number[] {
  const pins = handle.session.marks.filter(({ kind }) => kind === 'pin');
  return locate(whole.transcript, pins).map(({ from }) => from);
}
