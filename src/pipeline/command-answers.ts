/** Commands are planned as the chat's next request will be, so that their figures hold for the prompt that is sent. */

import { textMessage } from '../formats/index.js';
import type { Conversation } from '../messages/conversation.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import { includes, label } from '../messages/range.js';
import { amended, compactionEnd, pin } from '../session/edits.js';
import { leftOutIn } from '../session/left-out.js';
import type { Session } from '../session/session.js';
import { grouped } from '../support/numbers.js';
import { clip, oneLine } from '../support/text.js';
import { COMMANDS, type Command } from './commands.js';
import { compaction, modelWriter, NOTE_UNUSED } from './compact.js';
import { memoryOwner, type RequestContext } from './context.js';
import { describePrompt, labelsOf, pinsIn, wholeIn } from './describe-prompt.js';
import type { ModelLimits } from './limits.js';
import { prepare, summaryJobFor } from './prepare.js';
import { fit, type PreparedPrompt } from './prompt.js';

interface Answered {
  readonly text: string;
  readonly prepared: PreparedPrompt;
}

/** A text alone where the next prompt stays as it was. */
type Answer = (context: RequestContext, before: PreparedPrompt, note: string) => Promise<Answered | string>;

const NO_STORE = "Pleat's store cannot be used just now";
const QUOTED_CHARACTERS = 60;

/** The next request, with a stand-in for what the person will say. */
function nextRequest(context: RequestContext): RequestContext {
  const coming = textMessage('user', '.', context.request.format);
  const grown = (past: Conversation): Conversation => ({ ...past, transcript: [...past.transcript, coming] });
  const sent = grown(context.sent);
  return { ...context, sent, whole: context.whole === context.sent ? sent : grown(context.whole) };
}

export function fitNext(context: RequestContext, limits: ModelLimits): Promise<PreparedPrompt> {
  return fit(nextRequest(context), limits);
}

const compact: Answer = async (context, before, note) => {
  const { services, handle, profile, whole, caller } = context;
  const { transcript } = whole;
  const refusal = (text: string): string => `Nothing was folded: ${text}.`;
  if (profile.policy !== 'compact')
    return refusal(`the policy is ${profile.policy}, and only compact writes summaries`);
  const to = compactionEnd(transcript, profile);
  if (to === 0) return refusal(`the last ${profile.fold.keepTurns} turns always stay, and there are no others yet`);

  await handle.update();
  if (handle.fault) return refusal(NO_STORE);
  const job = summaryJobFor(context, { ...before, transcript }, [{ from: 0, to }]);
  const { requests } = handle.surroundings;
  const writer = job && modelWriter(services, { ...job, note }, caller.signal);
  const now = (): Promise<Session> => handle.refresh().then(() => handle.session);
  const asked = { transcript, to, folds: before.plan.layout.folds, note: { text: note, requests } };
  const written = await compaction(asked, writer, now);
  await handle.update((session) => amended(session, written.change));
  const prepared = await prepare(nextRequest(context), before.limits);
  // The last turns go too if they are too large to stay.
  const end = Math.max(to, prepared.plan.layout.frontier);
  const turns = outlineOf(transcript).turns.filter((turn) => turn < end).length;
  const lines = [
    `Folded ${turns} ${turns === 1 ? 'turn' : 'turns'} (${label({ from: 0, to: end })}): ` +
      `${grouped(before.tokens)} tokens before, ${grouped(prepared.tokens)} after.`,
    written.failure && `The model failed, so earlier summaries or a digest stand in: ${written.failure}.`,
    written.isNoteUnused && NOTE_UNUSED,
    job && profile.summary.approval && 'New summaries are drafts until they are approved in the inspector.',
  ];
  return { text: lines.filter(Boolean).join('\n\n'), prepared };
};

/** The message with that number, or else the latest with those words. -1 if there is none. */
function messageNamed(transcript: readonly Message[], note: string): number {
  const number = Number(/^#?(\d+)$/.exec(note)?.[1]);
  if (transcript[number - 1]) return number - 1;
  const words = oneLine(note.replace(/^["“](.*)["”]$/s, '$1')).toLowerCase();
  return transcript.findLastIndex(({ text }) => oneLine(text).toLowerCase().includes(words));
}

const pinMessage: Answer = async (context, before, note) => {
  const { handle, profile, whole } = context;
  const refusal = (text: string): string => `Nothing was pinned: ${text}.`;
  if (profile.policy === 'truncate') return refusal('the policy is truncate, which keeps only the newest messages');
  const index = messageNamed(whole.transcript, note);
  const message = whole.transcript[index];
  if (!message) return refusal(note ? 'no message has that number or those words' : 'there is no message yet');
  if (includes(leftOutIn(handle.session, whole.transcript), index))
    return refusal('that message is left out in the inspector');
  await handle.update((session) => amended(session, (now) => pin(now, whole.transcript, index, true)));
  if (handle.fault) return refusal(NO_STORE);
  const prepared = await fitNext(context, before.limits);
  const named = `${labelsOf([index])} ("${clip(message.text, QUOTED_CHARACTERS)}")`.toWellFormed();
  const shown = prepared.transcript.indexOf(message);
  const text =
    shown < 0 || wholeIn(prepared).has(shown)
      ? `Pinned ${named}. It stays in view, word for word, for as long as it fits.`
      : `Pinned ${named}, but it does not fit in this window, so the model gets only parts of it.`;
  return { text, prepared };
};

const unpinMessages: Answer = async (context, before, note) => {
  const { handle, whole } = context;
  const named = messageNamed(whole.transcript, note);
  const pins = pinsIn(context).filter((index) => note === '' || index === named);
  if (pins.length === 0) return `Nothing was unpinned: ${note ? 'that message is not' : 'no message is'} pinned.`;
  const unpinned = (now: Session): Session => pins.reduce((all, at) => pin(all, whole.transcript, at, false), now);
  await handle.update((session) => amended(session, unpinned));
  if (handle.fault) return `Nothing was unpinned: ${NO_STORE}.`;
  return { text: `Unpinned ${labelsOf(pins)}.`, prepared: await fitNext(context, before.limits) };
};

const remember: Answer = async (context, _, content) => {
  const { memory } = context.profile;
  if (!memory.enabled)
    return 'Not saved: memory is off (the setting memory.enabled). To keep something in this chat, say it and then send /pin.';
  if (content === '') return 'Not saved: write the fact after the command, as in "/remember I live in Porto".';
  // Where chats may not write pages, a person decides.
  const profile = { memory: { ...memory, review: memory.review || !memory.tool } };
  const owner = memoryOwner(context);
  return context.services.memories.save({ owner, arguments: JSON.stringify({ content }), profile });
};

const HELP = [
  'Pleat answers these commands itself, and the model never sees them.',
  Object.entries(COMMANDS)
    .map(([name, { words, does }]) => `- \`${`/${name} ${words}`.trim()}\` ${does}`)
    .join('\n'),
  'If your app keeps slash commands for itself, write `pleat:` in place of the slash.',
].join('\n\n');

const ANSWERS: Record<Command['name'], Answer> = {
  context: async (context, prepared) => describePrompt(context, prepared),
  compact,
  pin: pinMessage,
  unpin: unpinMessages,
  remember,
  help: async () => HELP,
};

/** Carries out a command, and gives Pleat's answer to it. `prepared` is from `fitNext`. */
export async function answerCommand(
  context: RequestContext,
  { name, note }: Command,
  prepared: PreparedPrompt,
): Promise<Answered> {
  const answer = await ANSWERS[name](context, prepared, note);
  return typeof answer === 'string' ? { text: answer, prepared } : answer;
}
