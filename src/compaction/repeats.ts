/** An agent that makes a call again shows that it needs what the call gave. */

import { fill } from '../config/wording.js';
import { type Call, callAnswered, type Message } from '../messages/message.js';
import type { Quoting } from '../messages/quoted.js';
import { saysUnchanged } from '../selection/cues.js';
import { derived } from '../support/derived.js';
import { shortHash } from '../support/hash.js';
import type { Layout } from './checkpoint.js';
import { cutMiddle, type Writer } from './shorten.js';

/** What one round's results point to may take this many times the room of a client's notes, which makes half of the history's. */
const POINTED_ROOMS = 5;

/** A result whose call has been answered before. */
interface Repeat {
  /** The latest such answer that does more than point further back. */
  readonly earlier: number;
  /** Set if this one only points to it: how many in its round do so, and the last result that pointed to the same. */
  readonly pointer?: { readonly round: { pointers: number }; readonly last: number | undefined };
}

/** By index. A prompt is measured many times, so the history is read once for all its results. */
const repeatsIn = derived<Message, ReadonlyMap<number, Repeat>>(new Map(), (_, transcript) => {
  const repeats = new Map<number, Repeat>();
  const answers = new Map<string, { earlier: number; last?: number }>();
  let round = { pointers: 0 };
  for (const [at, { role, text }] of transcript.entries()) {
    if (role === 'assistant') round = { pointers: 0 };
    const call = callAnswered(transcript, at);
    if (!call) continue;
    const key = keyOf(call);
    const known = answers.get(key);
    if (!saysUnchanged(text)) {
      if (known) repeats.set(at, { earlier: known.earlier });
      answers.set(key, { earlier: at });
    } else if (known) {
      round.pointers++;
      repeats.set(at, { earlier: known.earlier, pointer: { round, last: known.last } });
      known.last = at;
    }
  }
  return repeats;
});

const keys = new WeakMap<Call, string>();

/** A call may carry a whole file, so it is hashed once. */
function keyOf(call: Call): string {
  const key = keys.get(call) ?? shortHash(`${call.name} ${call.arguments}`);
  keys.set(call, key);
  return key;
}

/** Whether the agent has read the same text a second time. */
export function isReadAgain(transcript: readonly Message[], index: number): boolean {
  const repeat = repeatsIn(transcript).get(index);
  return repeat !== undefined && transcript[repeat.earlier]?.text === transcript[index]?.text;
}

/**
 * What Pleat adds to the result at `index`: the earlier one that it points to, if that is out of view, or the word
 * that it does not fit together with another. Usually nothing.
 */
export function addedToResult(
  input: Writer & { readonly transcript: readonly Message[] },
  { crowded, noteTokens }: Layout,
  index: number,
  isInView: (index: number) => boolean,
): Quoting | undefined {
  const { transcript, wording } = input;
  if (crowded?.index === index) return { text: fill(wording.crowded, { number: `#${crowded.other + 1}` }) };
  if (noteTokens === 0 || !saysUnchanged(transcript[index]?.text ?? '')) return undefined;
  const repeats = repeatsIn(transcript);
  const { earlier = -1, pointer } = repeats.get(index) ?? {};
  if (!pointer || isInView(earlier)) return undefined;
  const { round, last = -1 } = pointer;
  const lastRound = repeats.get(last)?.pointer?.round;
  // The model has as much of it already.
  if (lastRound && lastRound.pointers <= round.pointers && isInView(last)) return undefined;
  const number = `#${earlier + 1}`;
  const whole = transcript[earlier]?.text ?? '';
  const text = cutMiddle(whole, (POINTED_ROOMS * noteTokens) / round.pointers, number, input);
  const quoted = [{ message: earlier, from: 0, to: text === whole ? whole.length : 0 }];
  return { text: `${fill(wording.earlierResult, { number })}\n${text}`, quoted };
}
