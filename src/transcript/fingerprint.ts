import { derived } from '../support/derived.js';
import { HASH_LENGTH, shortHash } from '../support/hash.js';
import type { Message } from './message.js';
import type { Range } from './range.js';

/** A range with proof of what it held, so that it can be trusted, or found again, in a later request. */
export interface Span extends Range {
  readonly fingerprint: string;
  /** The hash of its first message. */
  readonly opening: string;
}

/** A request asks for the fingerprints of many long ranges, which are then slices of one text. */
const hashesOf = derived((transcript: readonly Message[]) => transcript.map(({ hash }) => hash).join(''));

/** The same for their exact text. */
export const idsOf = derived((messages: readonly Message[]) => messages.map(({ id }) => id).join(''));

export function fingerprint(transcript: readonly Message[], { from, to }: Range): string {
  const missing = '?'.repeat(Math.max(0, to - Math.max(from, transcript.length)));
  return shortHash(hashesOf(transcript).slice(from * HASH_LENGTH, to * HASH_LENGTH) + missing);
}

export function spanOf(transcript: readonly Message[], { from, to }: Range): Span {
  return { from, to, fingerprint: fingerprint(transcript, { from, to }), opening: transcript[from]?.hash ?? '' };
}

/** The spans whose messages this transcript holds, each moved to where they stand now. */
export function locate<T extends Span>(transcript: readonly Message[], spans: readonly T[]): T[] {
  return spans.flatMap((span) => {
    const length = span.to - span.from;
    const standsAt = (from: number): boolean =>
      transcript[from]?.hash === span.opening &&
      from + length <= transcript.length &&
      fingerprint(transcript, { from, to: from + length }) === span.fingerprint;
    if (standsAt(span.from)) return [span];
    const from = transcript.findIndex((_, index) => standsAt(index));
    return from < 0 ? [] : [{ ...span, from, to: from + length }];
  });
}
