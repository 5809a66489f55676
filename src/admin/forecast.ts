import type { Layout } from '../compaction/checkpoint.js';
import { keptRanges } from '../compaction/kept.js';
import { type Plan, plan, WindowTooSmall } from '../compaction/plan.js';
import { wordingFor } from '../config/wording.js';
import { formatNamed, textMessage } from '../formats/index.js';
import type { Message } from '../messages/message.js';
import { outlineOf } from '../messages/outline.js';
import { type Range, subtract } from '../messages/range.js';
import { indexing } from '../selection/past.js';
import { forPrompt } from '../session/left-out.js';
import { planInputOf } from '../session/session.js';
import { usableBy } from '../session/sources.js';
import { arrivalsOf } from '../session/trail.js';
import type { Frame, Latest } from '../session/usage.js';
import { paced } from '../support/pace.js';
import { counterFor, OVERHEAD } from '../tokens/counter.js';
import type { EditContext } from './context.js';

/** The messages that the model does not see under a layout. */
export function hiddenBy(layout: Layout, { received }: EditContext): Range[] {
  return subtract([{ from: 0, to: received.length }], keptRanges(layout, outlineOf(received), received.length));
}

/** The stored messages, and stand-ins for what the client will add: the results of the reply's calls, or a short message. */
function nextTranscript({ transcript }: EditContext): readonly Message[] {
  const last = transcript.at(-1);
  if (last?.role !== 'assistant') return transcript;
  const format = formatNamed(last.format);
  const calls = last.original ? [] : last.calls;
  const results = calls.map((call) => format.readMessage(format.writeResult(call, '.')));
  return [...transcript, ...(results.length > 0 ? results : [textMessage('user', '.', format)])];
}

/** An earlier release stored no frame. */
function frameOf({ frame, window, breakdown: { instructions, tools, memories } }: Latest): Frame {
  return frame ?? { window, fixed: instructions + tools, reserve: { always: memories, onceHidden: 0 }, replaced: 0 };
}

/** The plan of the chat's next request, if that comes as the latest did. Undefined if too little is stored to tell. */
export async function forecast(context: EditContext): Promise<Plan | undefined> {
  const { services, session, usage, profile } = context;
  const { latest, measured, trail } = usage;
  if (!latest || context.received.length === 0) return undefined;
  const { fixed, reserve, replaced, surroundings, ...frame } = frameOf(latest);
  const [next, counter] = [
    { instructions: [], transcript: nextTranscript(context), notes: [] },
    counterFor(latest.model),
  ];
  const conversation = profile.policy === 'off' ? next : forPrompt(session, next);
  const { transcript } = conversation;
  const window = (profile.policy !== 'off' && frame.window) || undefined;
  const wording = wordingFor(profile.prompts, window);
  const rules = await services.rules.textFor(profile, wording);
  await counter.prepare(transcript);
  const usable = surroundings ? usableBy(session, transcript, surroundings) : session;
  try {
    return plan({
      ...planInputOf(usable, transcript, profile, measured ?? undefined, replaced),
      ...{ conversation, window, profile, counter, wording },
      // Of the instructions only the size matters.
      tools: fixed - OVERHEAD.prompt + (rules === '' ? 0 : counter.recurring(rules) + OVERHEAD.joint),
      outputLimit: latest.outputLimit ?? undefined,
      reserve: profile.recall.mode === 'off' ? { ...reserve, onceHidden: 0 } : reserve,
      past: { ...(await paced(indexing(transcript))), transcript, arrivals: trail && arrivalsOf(trail) },
    });
  } catch (error) {
    if (error instanceof WindowTooSmall) return undefined;
    throw error;
  }
}
