/** What a round's body holds of each message, from what the planner and recall say that they put in it. */

import type { WireFormat } from '../formats/format.js';
import type { Message } from '../messages/message.js';
import type { PromptMessage, Quoter } from '../messages/prompt-message.js';
import { includes, type Range, subtract } from '../messages/range.js';
import { quotableText } from '../selection/pieces.js';
import { KEPT, type Ledger, ledgerOf, type Status, UNRECORDED } from '../session/statuses.js';
import type { RequestContext } from './context.js';
import { jsonOf, type Round, withRepairs } from './round.js';

interface Quotes {
  /** The last in the prompt to quote it. */
  readonly by: Quoter;
  readonly ranges: Range[];
}

function quotesIn({ prepared, ownMessages }: Round): Map<number, Quotes> {
  const all = [
    ...prepared.prompt.flatMap(({ quotes = [] }) => quotes),
    ...ownMessages.map(({ quoted = [] }) => ({ by: 'lookedUp' as const, quoted })),
  ];
  const byMessage = new Map<number, Quotes>();
  for (const { by, quoted } of all) {
    for (const range of quoted) {
      const { ranges = [], by: earlier = by } = byMessage.get(range.message) ?? {};
      ranges.push(range);
      // A reminder says less of its message than any quote does.
      byMessage.set(range.message, { by: by === 'repeated' ? earlier : by, ranges });
    }
  }
  return byMessage;
}

/** A quote has a message's name, but not its pictures, thinking or reminders. */
function isQuotedWhole(message: Message, { ranges }: Quotes): boolean {
  const { media, aside, name } = message;
  const text = quotableText(message);
  const hasMore = media.length > 0 || ![name, ''].includes(aside.trim()) || !text.includes(message.text.trim());
  return !hasMore && subtract([{ from: 0, to: text.length }], ranges).length === 0;
}

/** A result to which Pleat has only added a line is written as a shortened one is. */
function losesNothing(message: Message, { shortened }: PromptMessage): boolean {
  if (!shortened) return true;
  const { text, keepsMedia, keepsReasoning } = shortened;
  return message.role === 'tool' && text.startsWith(message.text) && keepsMedia && (keepsReasoning || !message.aside);
}

function statusInPlace(message: Message, sent: PromptMessage, { repairs = [] }: Round, format: WireFormat): Status {
  const json = repairs.length > 0 ? jsonOf(sent, format) : undefined;
  const repaired = json && withRepairs(json, repairs);
  if (repaired === '') return { extent: 'none', reason: 'refused' };
  const lostThinking = repaired && repaired !== json && format.readMessage(repaired).aside !== message.aside;
  return losesNothing(message, sent) && !lostThinking ? KEPT : { extent: 'part', reason: 'shortened' };
}

function statusInFold(index: number, { plan, additions }: Round['prepared']): Status {
  if (includes(additions.told ?? [], index)) return { extent: 'none', reason: 'summary' };
  const fold = plan.layout.folds.find((fold) => includes([fold], index));
  if (fold?.text && !fold.quoted) return UNRECORDED;
  const hasSummary = fold?.text && fold.covers.some((cover) => cover.chapter !== null && includes([cover], index));
  return { extent: 'none', reason: hasSummary ? 'summary' : 'folded' };
}

/** For the whole transcript, which begins with the messages that the client has dropped. */
export function ledgerFor({ whole, request, profile }: RequestContext, round: Round): Ledger {
  const { prompt, transcript } = round.prepared;
  const dropped = whole.transcript.length - transcript.length;
  const inPlace = new Map(prompt.map((sent) => [sent.index, sent]));
  const quotes = quotesIn(round);
  return ledgerOf(whole.transcript, (place): Status => {
    const index = place - dropped;
    const [message, sent, quoted] = [transcript[index], inPlace.get(index), quotes.get(index)];
    if (!message) return { extent: 'none', reason: 'client' };
    if (message.leftOut) return { extent: 'none', reason: 'person' };
    const extent = quoted && isQuotedWhole(message, quoted) ? 'whole' : 'part';
    if (sent) {
      const status = statusInPlace(message, sent, round, request.format);
      return status.reason === 'shortened' ? { extent, reason: 'shortened' } : status;
    }
    if (quoted) return { extent, reason: quoted.by };
    return profile.policy === 'compact' ? statusInFold(index, round.prepared) : { extent: 'none', reason: 'policy' };
  });
}
