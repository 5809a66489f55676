import { fingerprint } from '../messages/fingerprint.js';
import { unspokenTokens } from '../messages/unspoken.js';
import { sum } from '../support/numbers.js';
import { corrected, type Measurement } from '../tokens/correction.js';
import type { Round } from './attempt.js';
import type { Chat } from './chat.js';

/** A round's prompt with the server's count of it, or else with the count that Pleat expects. */
export function measure({ request, counter }: Chat, { prepared, tokens }: Round, reported?: number): Measurement {
  const { plan, transcript, correction } = prepared;
  const unsure = sum(plan.prompt, ({ message, tokens }) =>
    Math.min(tokens, message ? unspokenTokens(message, counter) : 0),
  );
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
