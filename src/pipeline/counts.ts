import { LRUCache } from 'lru-cache';
import { fingerprint } from '../messages/fingerprint.js';
import type { Message } from '../messages/message.js';
import { shortHash } from '../support/hash.js';
import { corrected, correctionOf, countsNewTextOnly, type Measurement, showsCut } from '../tokens/correction.js';
import { mayCut } from '../upstream/servers.js';
import type { Chat } from './chat.js';

/** What the server's counts have told of one conversation. */
export interface Count {
  readonly measured: Measurement;
  /** The window guessed after a silent cut or a refusal, and until when. No other chat is held to it. */
  readonly cut?: { readonly window: number; readonly until: number } | undefined;
}

export type Counts = LRUCache<string, Count>;

const AFTER_CUT = { share: 0.9, ms: 10 * 60_000 };
/** No server is run with less. */
export const LEAST_WINDOW = 2048;

export function newCounts(): Counts {
  return new LRUCache({ maxSize: 2 * 2 ** 20, sizeCalculation: ({ measured }) => 600 + 2 * measured.model.length });
}

function keyOf({ caller, request, options, whole }: Chat): string {
  return shortHash(JSON.stringify([caller.tenant, request.fields.model, options.sessionId, whole.transcript[0]?.hash]));
}

export function goesOnFrom(transcript: readonly Message[], measured: Measurement): boolean {
  return fingerprint(transcript, { from: 0, to: measured.length }) === measured.fingerprint;
}

export function lastCount(chat: Chat): Count | undefined {
  const { services, handle, request, whole } = chat;
  const own = services.counts.get(keyOf(chat));
  // Chats without an id that open alike share a key.
  const known = own && (handle.isNamed || goesOnFrom(whole.transcript, own.measured)) ? own : undefined;
  const cut = known?.cut && Date.now() < known.cut.until ? known.cut : undefined;
  // Another replica may have seen more of the chat.
  const stored = handle.usage.measured;
  const isNewer = stored?.model === request.fields.model && stored.length > (known?.measured.length ?? -1);
  const measured = isNewer ? stored : known?.measured;
  return measured && { measured, cut };
}

export function keepCount(chat: Chat, measured: Measurement, cut = lastCount(chat)?.cut): Measurement {
  chat.services.counts.set(keyOf(chat), { measured, cut });
  return measured;
}

export function lowerWindow(chat: Chat, measured: Measurement, window: number): Measurement {
  return keepCount(chat, measured, { window: Math.floor(window), until: Date.now() + AFTER_CUT.ms });
}

/** Takes in the server's count of a prompt, and gives what to remember: never a count that a cut or a cache has lowered. */
export function learnCount(chat: Chat, window: number | undefined, now: Measurement): Measurement {
  const { upstream, request, services, whole, info } = chat;
  const last = lastCount(chat)?.measured;
  if (!last || !goesOnFrom(whole.transcript, last)) return keepCount(chat, now);
  const expected = corrected(now.tokens, correctionOf(last));
  if (countsNewTextOnly(last, now)) return keepCount(chat, { ...now, reported: expected });
  if (!showsCut(last, now) || !mayCut(info.kind) || expected < AFTER_CUT.share * LEAST_WINDOW)
    return keepCount(chat, now);

  const { model } = request.fields;
  chat.warnings.add('silent_cut');
  services.log.warn(
    { model, counted: now.reported, before: last.reported },
    'The server counted fewer tokens although the prompt grew, so it has cut the prompt silently',
  );
  upstream.forgetWindow(model);
  const smaller = Math.min(Math.max(last.reported, LEAST_WINDOW), AFTER_CUT.share * (window ?? Infinity));
  return lowerWindow(chat, last, smaller);
}
