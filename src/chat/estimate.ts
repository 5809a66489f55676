import { sum } from '../support/numbers.js';
import { corrected, type Measurement } from '../tokens/correction.js';
import { type Counter, OVERHEAD } from '../tokens/counter.js';
import { fingerprint } from '../transcript/fingerprint.js';
import type { Message } from '../transcript/message.js';
import type { Round } from './body.js';
import type { Chat } from './chat.js';

const asideCounts = new WeakMap<Message, number>();

/** What a server may well not count of a message: its reasoning, reminders and images. */
function doubtful(message: Message, counter: Counter): number {
  if (message.aside !== '' && !asideCounts.has(message)) asideCounts.set(message, counter.text(message.aside));
  return (asideCounts.get(message) ?? 0) + message.media.length * OVERHEAD.media;
}

/** A round's prompt with the server's count of it, or else with the count that Pleat expects. */
export function measure({ request, counter }: Chat, { fitted, tokens }: Round, reported?: number): Measurement {
  const { plan, transcript, correction } = fitted;
  const unsure = sum(plan.prompt, ({ message, tokens }) => Math.min(tokens, message ? doubtful(message, counter) : 0));
  return {
    model: request.fields.model,
    reported: reported ?? corrected(tokens - plan.credit, correction),
    tokens,
    passing: tokens - plan.tokens + unsure,
    fixed: plan.fixed,
    layout: plan.layoutId,
    length: transcript.length,
    fingerprint: fingerprint(transcript, { from: 0, to: transcript.length }),
  };
}
