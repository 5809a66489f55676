/** A chat's last request without its text. It tells whether a request is the same chat, and when each message came. */

import { z } from 'zod';
import { namedHash } from '../messages/fingerprint.js';
import type { Message, Transcript } from '../messages/message.js';
import { derived } from '../support/derived.js';
import { sum } from '../support/numbers.js';
import { UNSETTLED } from './align.js';

export const trailSchema = z.object({
  /** A short hash of each message with its speaker's name, end to end. */
  prints: z.string(),
  /** The characters of their text. */
  size: z.number(),
  /** When the request came. */
  at: z.number(),
  /** The messages in runs that came together: how many, and when. Null where Pleat did not see them come. */
  runs: z.array(z.tuple([z.int().min(1), z.number().nullable()])),
  /** How many of the chat's requests have had other words of the user's among the old messages. */
  rewrites: z.int().optional(),
});

export type Trail = Readonly<z.output<typeof trailSchema>>;
/** When each message came, in milliseconds since 1970. */
export type Arrivals = readonly (number | undefined)[];

const PRINT = 6;
/** Of its text, what a request must share with the one before if its client has dropped or rewritten messages. */
const LEAST_SHARED = 3 / 4;

/** Other words of the user's are taken for another person's so many times. After that, the client is rewriting them. */
const DOUBTED_REWRITES = 2;

const sizeOf = ({ text, calls }: Message): number => text.length + sum(calls, (call) => call.arguments.length);

const printsOf = derived<Message, Pick<Trail, 'prints' | 'size'>>({ prints: '', size: 0 }, (earlier, list, from) => ({
  prints: list.slice(from).reduce((all, message) => all + namedHash(message).slice(0, PRINT), earlier.prints),
  size: earlier.size + sum(list.slice(from), sizeOf),
}));

export const lengthOf = ({ prints }: Trail): number => Math.floor(prints.length / PRINT);

export const opensAlike = (one: Trail, other: Trail): boolean => one.prints.startsWith(other.prints.slice(0, PRINT));

/** How a request lies against an earlier one. */
export interface Match {
  readonly trail: Trail;
  /** For each message of the request, its place in the earlier one, or -1. */
  readonly places: readonly number[];
  /** How many messages the two open with, and how many they share in all. */
  readonly opening: number;
  readonly shared: number;
  /** The index of the last shared message, and how many replies follow it. */
  readonly last: number;
  readonly replies: number;
}

/** Pairs messages in their order. After a difference, the next message or any two in a row pick the pairing up again. */
function placesIn(earlier: string, prints: string): number[] {
  const run = (all: string, at: number, count: number): string => all.slice(at * PRINT, (at + count) * PRINT);
  let next = prints.startsWith(earlier) ? Math.floor(earlier.length / PRINT) : 0;
  const places: number[] = [];
  for (let at = 0; at * PRINT < prints.length; at++) places.push(at < next ? at : -1);
  const pairs = new Map<string, number>();
  for (let at = next; at * PRINT < earlier.length; at++) pairs.set(run(earlier, at, 2), at);
  for (let at = next; at < places.length && next * PRINT < earlier.length; at++) {
    const near = [next, next + 1].find((place) => run(earlier, place, 1) === run(prints, at, 1));
    const place = near ?? pairs.get(run(prints, at, 2)) ?? -1;
    if (place >= next) [places[at], next] = [place, place + 1];
  }
  return places;
}

export function matchOf(trail: Trail, transcript: Transcript): Match {
  const places = placesIn(trail.prints, printsOf(transcript).prints);
  const differs = places.findIndex((place, at) => place !== at);
  const last = places.findLastIndex((place) => place >= 0);
  return {
    trail,
    places,
    opening: differs < 0 ? places.length : differs,
    shared: places.reduce((count, place) => count + Number(place >= 0), 0),
    last,
    replies: sum(transcript.slice(last + 1), ({ role }) => Number(role === 'assistant')),
  };
}

/** Whether the request holds the earlier one unchanged. */
export const isWhole = ({ trail, opening }: Match): boolean => opening > 0 && opening === lengthOf(trail);

/** Whether messages have gone from before the earlier request's end. */
export const hasMovedUp = ({ places, last }: Match): boolean => (places[last] ?? -1) > last;

/** Whether it is the very next request, with old messages dropped or changed: it has the end, and most of the text. */
export function followsLoosely({ trail, places, last, replies }: Match, transcript: Transcript): boolean {
  if (replies !== 1 || (places[last] ?? -1) < lengthOf(trail) - 1 - UNSETTLED) return false;
  const upToEnd = transcript.slice(0, last + 1);
  const shared = upToEnd.filter((_, at) => places[at] !== -1);
  return sum(shared, sizeOf) > LEAST_SHARED * Math.max(trail.size, sum(upToEnd, sizeOf));
}

/** Whether one of its old user messages is new. One beside a known user message is a note of the client's. */
function hasOtherWords({ places, opening, last }: Match, transcript: Transcript): boolean {
  const isUsers = (at: number, isKnown: boolean): boolean =>
    transcript[at]?.role === 'user' && (places[at] !== -1) === isKnown;
  for (let at = opening; at < last; at++) {
    if (isUsers(at, false) && !isUsers(at - 1, true) && !isUsers(at + 1, true)) return true;
  }
  return false;
}

/**
 * Whether a request goes on from the earlier one, and so is the same chat. It does if it holds that one unchanged, or
 * unchanged but for the newest messages, which a person may edit, or if it follows loosely with the same user's words.
 */
export function goesOn(match: Match, transcript: Transcript): boolean {
  const { trail, opening, replies } = match;
  const length = lengthOf(trail);
  if (isWhole(match)) return true;
  if (opening >= length - UNSETTLED && opening > length / 2) return replies <= UNSETTLED;
  return followsLoosely(match, transcript) && !hasOtherWords(match, transcript);
}

/** Whether the chat's client has shown that it rewrites what the user said, as one that puts a clock there does. */
export const isRewritten = ({ trail }: Match): boolean => (trail.rewrites ?? 0) >= DOUBTED_REWRITES;

/** Whether a request under a chat's id is no part of that chat, as one for a title is not. */
export function isAside(trail: Trail, transcript: Transcript): boolean {
  if (transcript.length >= lengthOf(trail)) return false;
  const match = matchOf(trail, transcript);
  return match.shared < UNSETTLED && !goesOn(match, transcript);
}

/** No longer than the trail, whatever an imported record says. */
export function arrivalsOf(trail: Trail): Arrivals {
  const arrivals = new Array<number | undefined>(lengthOf(trail)).fill(undefined);
  let from = 0;
  for (const [count, at] of trail.runs) {
    arrivals.fill(at ?? undefined, from, from + count);
    from += count;
  }
  return arrivals;
}

/** When each message of a request that comes `now` arrived, going by the chat's earlier request. */
function arrivalsAfter(transcript: Transcript, now: number, match: Match | undefined): Arrivals {
  const latest = transcript.findLastIndex(({ role }) => role === 'user');
  if (!match || match.shared === 0) return transcript.map((_, at) => (at === latest ? now : undefined));
  const { trail, places, last, replies } = match;
  const known = arrivalsOf(trail);
  const reply = transcript.findLastIndex(({ role }) => role === 'assistant');
  const answersIt = replies === 1 && (places[last] ?? -1) >= known.length - 1 - UNSETTLED;
  return places.map((place, at) => {
    if (place >= 0) return known[place];
    // An edit, or what follows the last reply.
    if (at < last || at > reply) return now;
    // That reply was written for the earlier request, unless the chat has gone on elsewhere.
    return answersIt ? trail.at : undefined;
  });
}

/** `match` is how the request lies against its chat's last one. */
export function trailOf(transcript: Transcript, now: number, match?: Match): Trail {
  const runs: [number, number | null][] = [];
  for (const at of arrivalsAfter(transcript, now, match)) {
    const run = runs.at(-1);
    if (run?.[1] === (at ?? null)) run[0]++;
    else runs.push([1, at ?? null]);
  }
  const rewrites = match ? (match.trail.rewrites ?? 0) + Number(hasOtherWords(match, transcript)) : 0;
  // A trail is newer than the one before, even if that one's replica has a clock that runs ahead.
  return { ...printsOf(transcript), at: Math.max(now, (match?.trail.at ?? 0) + 1), runs, rewrites };
}

/** The trail of messages that came at times unknown, but for the reply, which was written at `at`. */
export function undatedTrail(transcript: Transcript, at: number): Trail {
  return { ...printsOf(transcript), at, runs: [] };
}

/** The match with another branch of the chat, cut down to the opening that the two share. */
export function openingOf(match: Match): Match {
  const { places, opening } = match;
  const kept = places.map((place, at) => (at < opening ? place : -1));
  const trail = { ...match.trail, rewrites: 0 };
  return { trail, places: kept, opening, shared: opening, last: opening - 1, replies: Number.POSITIVE_INFINITY };
}
