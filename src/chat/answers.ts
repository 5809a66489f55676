import type { Breakdown } from '../context/breakdown.js';
import { grouped } from '../support/numbers.js';
import { outlineOf } from '../transcript/outline.js';
import { label } from '../transcript/range.js';
import type { Chat } from './chat.js';
import type { Command } from './commands.js';
import { compacted, compactionEnd, withUnreplaced } from './compact-now.js';
import type { Fitted } from './fit.js';
import { orderFor } from './order.js';
import { prepare } from './prepare.js';

interface Answered {
  readonly text: string;
  readonly fitted: Fitted;
}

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

function describe({ profile }: Chat, { terms: { window }, tokens, breakdown, plan }: Fitted): string {
  const use = window
    ? `${grouped(tokens)} of ${grouped(window)} tokens (${Math.round((100 * tokens) / window)}%)`
    : `${grouped(tokens)} tokens, in a window of unknown size`;
  const parts = Object.entries(PARTS).flatMap(([part, name]) => {
    const size = breakdown[part as keyof Breakdown];
    return size > 0 && (window || part !== 'reply') ? [`- ${name}: ${grouped(size)}`] : [];
  });
  const folded = plan.layout.folds.map(label).join(', ') || 'nothing';
  const settings = `Policy: ${profile.policy}. Mode: ${profile.name}. Folded: ${folded}.`;
  return [`Context: ${use}.`, '', ...parts, '', settings].join('\n');
}

async function compact(chat: Chat, before: Fitted, note: string): Promise<Answered> {
  const { services, seat, profile, whole, caller } = chat;
  const { transcript } = whole;
  const refusal = (text: string): Answered => ({ text: `Nothing was folded: ${text}.`, fitted: before });
  if (profile.policy !== 'compact')
    return refusal(`the policy is ${profile.policy}, and only compact writes summaries`);
  const to = compactionEnd(transcript, profile);
  if (to === 0) return refusal(`the last ${profile.fold.keepTurns} turns always stay, and there are no others yet`);

  const { chapters } = seat.session;
  await seat.update((session) => compacted(session, transcript, to, note ? before.plan.layout.frontier : undefined));
  if (seat.fault) return refusal("Pleat's store cannot be used just now");
  const order = orderFor(chat, { ...before, transcript }, [{ from: 0, to }]);
  const failure = order && (await services.scribe.writeNow({ ...order, note }, caller.signal));
  await seat.update((session) => withUnreplaced(session, transcript, note ? chapters : []));
  const fitted = await prepare(chat, before.terms);
  const turns = outlineOf(transcript).turns.filter((turn) => turn < to).length;
  const lines = [
    `Folded ${turns} ${turns === 1 ? 'turn' : 'turns'} (${label({ from: 0, to })}): ` +
      `${grouped(before.tokens)} tokens before, ${grouped(fitted.tokens)} after.`,
    failure && `The model failed, so earlier summaries or a digest stand in: ${failure}.`,
    order && profile.summary.approval && 'A digest stands in until the new summaries are approved in the inspector.',
  ];
  return { text: lines.filter(Boolean).join('\n\n'), fitted };
}

/** Carries out a command, and gives Pleat's answer to it. */
export async function answerCommand(chat: Chat, command: Command, fitted: Fitted): Promise<Answered> {
  return command.name === 'compact' ? compact(chat, fitted, command.note) : { text: describe(chat, fitted), fitted };
}
