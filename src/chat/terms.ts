import { shortHash } from '../support/hash.js';
import { type Measurement, showsCut } from '../tokens/correction.js';
import { fingerprint } from '../transcript/fingerprint.js';
import type { Message } from '../transcript/message.js';
import { smallest } from '../upstream/discovery/facts.js';
import type { Overflow } from '../upstream/overflow.js';
import type { Chat } from './chat.js';

/** What Pleat believes the server will take. A refusal changes it, and the request is planned again. */
export interface Terms {
  readonly window: number | undefined;
  /** The server's last count for this conversation. */
  readonly measured: Measurement | undefined;
  readonly takesTools: boolean;
}

/** How much less to send when a refusal gives nothing to go by. */
const STEP_DOWN = 0.75;
/** After a silent cut, the window is taken to be at most this share of what was believed, and at least Ollama's least. */
const AFTER_CUT = { share: 0.9, least: 2048 };

function measurementKey({ caller, request, whole }: Chat): string {
  return shortHash(JSON.stringify([caller.tenant, request.fields.model, whole.transcript[0]?.hash]));
}

export function goesOnFrom(transcript: readonly Message[], measured: Measurement): boolean {
  return fingerprint(transcript, { from: 0, to: measured.length }) === measured.fingerprint;
}

export function firstTerms(chat: Chat): Terms {
  const { services, options, info, profile, seat, request } = chat;
  const known = [services.measurements.get(measurementKey(chat)), seat.usage.measured];
  // Another replica may have seen more of the chat.
  const [measured] = known
    .flatMap((one) => (one?.model === request.fields.model ? [one] : []))
    .sort((a, b) => b.length - a.length);
  const window = profile.policy === 'off' ? undefined : smallest([options.window ?? info.window, info.limit]);
  return { window, measured, takesTools: !info.refusesTools };
}

/** The terms after an overflow of `sent`, whose `reported` is still Pleat's own estimate. */
export function afterOverflow(chat: Chat, terms: Terms, sent: Measurement, { limit, promptTokens }: Overflow): Terms {
  const { upstream, request, caller, services } = chat;
  const isLower = limit !== undefined && limit < (terms.window ?? Number.POSITIVE_INFINITY);
  if (isLower) {
    upstream.learnLimit(request.fields.model, caller.headers, limit);
    upstream.forgetWindow(request.fields.model);
    chat.warnings.add('window_lowered');
  }
  const window = isLower ? limit : terms.window;
  // With the window right, it was the count that was too low.
  const reported = promptTokens ?? (limit && !isLower ? Math.ceil(sent.reported / STEP_DOWN) : undefined);
  if (reported && window && (isLower || reported > sent.reported)) {
    const measured = { ...sent, reported };
    services.measurements.set(measurementKey(chat), measured);
    return { ...terms, window, measured };
  }
  // The cause may pass, as when llama.cpp's slots share a full cache, so this holds for one request.
  return { ...terms, window: isLower ? window : Math.floor(sent.reported * STEP_DOWN) };
}

/** Takes in the server's count of a prompt, and gives what to remember: never a count that a cut has lowered. */
export function learnCount(chat: Chat, terms: Terms, now: Measurement): Measurement | undefined {
  const { upstream, request, caller, services, whole, profile } = chat;
  const { measured: last, window } = terms;
  if (!last || !goesOnFrom(whole.transcript, last) || !showsCut(last, now)) {
    services.measurements.set(measurementKey(chat), now);
    return now;
  }
  const { model } = request.fields;
  chat.warnings.add('silent_cut');
  services.log.warn(
    { model, counted: now.reported, before: last.reported },
    'The server counted fewer tokens although the prompt grew, so it has cut the prompt silently',
  );
  upstream.forgetWindow(model);
  const limit = Math.min(Math.max(last.reported, AFTER_CUT.least), AFTER_CUT.share * (window ?? Infinity));
  if (profile.policy !== 'off') upstream.learnLimit(model, caller.headers, Math.floor(limit));
  return last;
}
