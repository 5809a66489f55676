import type { Measurement } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import { smallest } from '../upstream/discovery/facts.js';
import type { Overflow } from '../upstream/overflow.js';
import { SERVERS } from '../upstream/servers.js';
import type { Round } from './body.js';
import type { Chat } from './chat.js';
import { keepCount, LEAST_WINDOW, lastCount, lowerWindow } from './counts.js';
import { measure } from './estimate.js';

/** What Pleat believes the server will take. A refusal changes it, and the request is planned again. */
export interface Terms {
  readonly window: number | undefined;
  /** The window is a step down from a refusal that named none. */
  readonly isGuess: boolean;
  /** The server's last count for this conversation. */
  readonly measured: Measurement | undefined;
  readonly takesTools: boolean;
  /** After a body was refused for its size: the most bytes of history to send. */
  readonly maxBytes?: number;
}

/** How much less to send when a refusal gives nothing to go by. */
const STEP_DOWN = 0.75;

function termsWith(chat: Chat, measured: Measurement | undefined, most?: number): Terms {
  const { options, info, profile, upstream, request } = chat;
  const window = profile.policy === 'off' ? undefined : smallest([options.window ?? info.window, info.limit, most]);
  const takesTools = !upstream.refusesTools(request.fields.model, request.raw.reasoning_effort);
  return { window, isGuess: false, measured, takesTools };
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
export function afterOverflow(chat: Chat, terms: Terms, sent: Measurement, overflow: Overflow): Terms {
  const { upstream, request, caller, services } = chat;
  const { limit, promptTokens, excess = 0 } = overflow;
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
  const guess = Math.max(LEAST_WINDOW, Math.floor(Math.min(sent.reported * STEP_DOWN, sent.reported - excess)));
  const window = smallest([terms.window, guess]);
  chat.warnings.add('window_lowered');
  services.log.warn({ window }, 'The upstream refused a prompt and named no limit, so Pleat tries a smaller window');
  return { ...terms, window, isGuess: true };
}

/**
 * A guess that the server took is kept, or every turn would be refused once. It binds other chats only
 * if nothing else is known of the window. A shared cache that is full is a passing state.
 */
export function afterSuccess(chat: Chat, round: Round): void {
  const { upstream, request, caller, info } = chat;
  const { window = 0, isGuess } = round.fitted.terms;
  if (!isGuess || window <= LEAST_WINDOW || SERVERS[info.kind].sharesCache) return;
  if ((info.window ?? info.limit) === undefined) upstream.learnLimit(request.fields.model, caller.headers, window);
  else lowerWindow(chat, lastCount(chat)?.measured ?? measure(chat, round), window);
}
