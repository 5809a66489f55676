import type { Measurement } from '../tokens/correction.js';
import { OVERHEAD } from '../tokens/counter.js';
import { smallest } from '../upstream/discovery/facts.js';
import type { Overflow } from '../upstream/overflow.js';
import { SERVERS } from '../upstream/servers.js';
import type { Round } from './attempt.js';
import type { Chat } from './chat.js';
import { keepCount, LEAST_WINDOW, lastCount, lowerWindow } from './counts.js';
import { measure } from './estimate.js';

/** What Pleat believes the server will take. A refusal changes it, and the request is planned again. */
export interface ModelLimits {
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

function limitsWith(chat: Chat, measured: Measurement | undefined, most?: number): ModelLimits {
  const { options, info, profile, upstream, request } = chat;
  const window = profile.policy === 'off' ? undefined : smallest([options.window ?? info.window, info.limit, most]);
  const takesTools = !upstream.refusesTools(request.fields.model, request.raw.reasoning_effort);
  return { window, isGuess: false, measured, takesTools };
}

export function knownLimits(chat: Chat): ModelLimits {
  const count = lastCount(chat);
  return limitsWith(chat, count?.measured, count?.cut?.window);
}

/**
 * The terms without what was merely inferred. Nobody is refused on that alone, as nothing would ever
 * correct it. A count stays where the server would cut in silence, unless an image may explain it.
 */
export function certainLimits(chat: Chat): ModelLimits {
  const measured = lastCount(chat)?.measured;
  const isSure = SERVERS[chat.info.kind].cutsSilently && measured && measured.passing < OVERHEAD.media;
  return limitsWith(chat, isSure ? measured : undefined);
}

/** The terms after an overflow of `sent`, whose `reported` is still Pleat's own estimate. */
export function afterOverflow(chat: Chat, limits: ModelLimits, sent: Measurement, overflow: Overflow): ModelLimits {
  const { upstream, request, caller, services } = chat;
  const { limit, promptTokens, excess = 0 } = overflow;
  const isLower = limit !== undefined && limit < (limits.window ?? Number.POSITIVE_INFINITY);
  if (isLower) {
    upstream.learnLimit(request.fields.model, caller.headers, limit);
    upstream.forgetWindow(request.fields.model);
    chat.warnings.add('window_lowered');
  }
  const known = isLower ? { ...limits, window: limit, isGuess: false } : limits;
  // With the window right, it was the count that was too low.
  const reported = promptTokens ?? (limit && !isLower ? Math.ceil(sent.reported / STEP_DOWN) : undefined);
  if (reported && known.window && (isLower || reported > sent.reported)) {
    return { ...known, measured: keepCount(chat, { ...sent, reported }) };
  }
  if (isLower) return known;
  const guess = Math.max(LEAST_WINDOW, Math.floor(Math.min(sent.reported * STEP_DOWN, sent.reported - excess)));
  const window = smallest([limits.window, guess]);
  chat.warnings.add('window_lowered');
  services.log.warn({ window }, 'The upstream refused a prompt and named no limit, so Pleat tries a smaller window');
  return { ...limits, window, isGuess: true };
}

/**
 * A guess that the server took is kept, or every turn would be refused once. It binds other chats only
 * if nothing else is known of the window. A shared cache that is full is a passing state.
 */
export function afterSuccess(chat: Chat, round: Round): void {
  const { upstream, request, caller, info } = chat;
  const { window = 0, isGuess } = round.prepared.limits;
  if (!isGuess || window <= LEAST_WINDOW || SERVERS[info.kind].sharesCache) return;
  if ((info.window ?? info.limit) === undefined) upstream.learnLimit(request.fields.model, caller.headers, window);
  else lowerWindow(chat, lastCount(chat)?.measured ?? measure(chat, round), window);
}
