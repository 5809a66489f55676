import type { Measurement } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import { smallest } from '../upstream/discovery/facts.js';
import type { Overflow } from '../upstream/overflow.js';
import { SERVERS } from '../upstream/servers.js';
import type { Chat } from './chat.js';
import { keepCount, LEAST_WINDOW, lastCount } from './counts.js';

/** What Pleat believes the server will take. A refusal changes it, and the request is planned again. */
export interface Terms {
  readonly window: number | undefined;
  /** The window is a step down from a refusal that named none. */
  readonly isGuess: boolean;
  /** The server's last count for this conversation. */
  readonly measured: Measurement | undefined;
  readonly takesTools: boolean;
}

/** How much less to send when a refusal gives nothing to go by. */
const STEP_DOWN = 0.75;

function termsWith({ options, info, profile }: Chat, measured: Measurement | undefined, most?: number): Terms {
  const window = profile.policy === 'off' ? undefined : smallest([options.window ?? info.window, info.limit, most]);
  return { window, isGuess: false, measured, takesTools: !info.refusesTools };
}

export function firstTerms(chat: Chat): Terms {
  const count = lastCount(chat);
  return termsWith(chat, count?.measured, count?.cut?.window);
}

/**
 * The terms without what was merely inferred. Nobody is refused on that alone, as nothing would ever
 * correct it. A count stays where the server would cut in silence, unless an image may explain it.
 */
export function sureTerms(chat: Chat): Terms {
  const measured = lastCount(chat)?.measured;
  const isSure = SERVERS[chat.info.kind].cutsSilently && measured && measured.passing < OVERHEAD.media;
  return termsWith(chat, isSure ? measured : undefined);
}

/** The terms after an overflow of `sent`, whose `reported` is still Pleat's own estimate. */
export function afterOverflow(chat: Chat, terms: Terms, sent: Measurement, { limit, promptTokens }: Overflow): Terms {
  const { upstream, request, caller } = chat;
  const isLower = limit !== undefined && limit < (terms.window ?? Number.POSITIVE_INFINITY);
  if (isLower) {
    upstream.learnLimit(request.fields.model, caller.headers, limit);
    upstream.forgetWindow(request.fields.model);
    chat.warnings.add('window_lowered');
  }
  const known = isLower ? { ...terms, window: limit, isGuess: false } : terms;
  // With the window right, it was the count that was too low.
  const reported = promptTokens ?? (limit && !isLower ? Math.ceil(sent.reported / STEP_DOWN) : undefined);
  if (reported && known.window && (isLower || reported > sent.reported)) {
    return { ...known, measured: keepCount(chat, { ...sent, reported }) };
  }
  if (isLower) return known;
  const guess = Math.max(LEAST_WINDOW, Math.floor(sent.reported * STEP_DOWN));
  return { ...terms, window: smallest([terms.window, guess]), isGuess: true };
}

/** A guess that the server took is kept, or every turn would be refused once. llama.cpp's full cache is a passing state. */
export function afterSuccess({ upstream, request, caller, info }: Chat, { window = 0, isGuess }: Terms): void {
  if (isGuess && window > LEAST_WINDOW && !SERVERS[info.kind].sharesCache) {
    upstream.learnLimit(request.fields.model, caller.headers, window);
  }
}
