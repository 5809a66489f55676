/** The chance that a turn needs the past at all. */

import { ramp, sum } from '../support/numbers.js';
import { courtesyCue } from './cues.js';
import type { Signals } from './signals.js';
import { usualUserBytes } from './small-talk.js';
import { TURN_WEIGHTS } from './weights.js';
import { keysOf } from './worth.js';

/** A role-play is halfway between small talk and work, and its actions often need the past. */
const surelySmallTalk = ({ smallTalk }: Signals): number => ramp(smallTalk, 0.5, 0.85);

export const TURN_FEATURES = {
  always: () => 1,
  covered: ({ covered }) => covered,
  /** The last exchange matches as well as anything does. */
  goesOn: ({ words, query }) => words.exchange[query.start - 1] ?? 0,
  shorterThanUsual: (s) => Math.log(usualUserBytes(s.past, s) / (20 + Buffer.byteLength(s.query.text))),
  // In small talk, a message that opens with a question stands out.
  smallTalk: surelySmallTalk,
  remarksInSmallTalk: (s) => surelySmallTalk(s) * Math.log(1 + s.query.remarks),
} as const satisfies Record<string, (signals: Signals) => number>;

export interface Need {
  /** The chance that the message asks for something of the past. */
  readonly named: number;
  /** The chance that the work in hand needs more than that. Without it, one stray match would leave the room empty. */
  readonly unsaid: number;
}

/** `chance` holds for a short past, and half of it for one of `bytes`: the more there is, the less a guess is worth. */
const UNSAID = { chance: 0.3, bytes: 32_000 } as const;
/** No labelled set has remarks that need the past. One with a code or a path that so few pieces hold has this chance. */
const KNOWN_NAME = { pieces: 3, chance: 0.15 } as const;

function hasKnownName({ query, past }: Signals): boolean {
  const isRare = (holders: number): boolean => holders > 0 && holders <= KNOWN_NAME.pieces;
  return query.words.some(({ terms: [whole, part] }) => whole && part && isRare(past.words.frequency(whole)));
}

export function needOf(signals: Signals): Need {
  const { query, smallTalk, places } = signals;
  const odds = sum(keysOf(TURN_WEIGHTS), (name) => TURN_WEIGHTS[name] * TURN_FEATURES[name](signals));
  const named = Math.max(1 / (1 + Math.exp(-odds)), hasKnownName(signals) ? KNOWN_NAME.chance : 0);
  const unsaid = (UNSAID.chance * (1 - smallTalk)) / (1 + (places.at(-1) ?? 0) / UNSAID.bytes);
  const inEarnest = 1 - courtesyCue(query) ** 2;
  return { named: inEarnest * named, unsaid: inEarnest * unsaid };
}
