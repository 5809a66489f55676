import type { Wording } from '../../config/wording.js';
import { clamp } from '../../support/numbers.js';
import { essenceOf } from '../digest/goal.js';
import type { Digest } from '../digest/index.js';
import type { Certainty } from '../digest/instructions.js';
import { fromBothEnds, oneLine } from '../digest/text.js';
import type { Entry } from '../digest/work.js';
import { List, share } from './list.js';
import type { Room } from './room.js';

/** The opening request gets this many tokens, as the room allows. */
const GOAL_TOKENS = { least: 36, most: 800 } as const;
const GREETING_TOKENS = 32;
/** The most of the room that sentences which may not be instructions at all can take. */
const DOUBTFUL_SHARE = 0.12;

export function cited({ text, at }: Entry): Entry {
  return { text: `#${at + 1} ${text}`, at };
}

/** A request whole, or else its start and its closing words, where a long one often says what it wants. */
function abridged(room: Room, request: string, price: number): string {
  if (request.length <= price * 8 && room.price(request) <= price) return request;
  const { body, close } = essenceOf(request);
  const end = price < 2 * GOAL_TOKENS.least && !/[?？]$/.test(close) ? '' : room.shorten(close, price * 0.4);
  return `${room.shorten(body, price - room.price(` ${end}`))} ${end}`.trim();
}

function takeGoal(room: Room, opening: readonly Entry[], heading: string, price: number): string {
  const request = opening.at(-1);
  if (!request) return '';
  const greetings = opening
    .slice(0, -1)
    .map(({ text, at }) => ({ text: room.shorten(oneLine(text), Math.min(GREETING_TOKENS, price / 3)), at }));
  const start = `${heading} ${[...greetings, { ...request, text: '' }].map((entry) => cited(entry).text).join(' ')}`;
  const words = abridged(room, request.text, Math.min(price, room.left - room.price(start) - 3));
  return words !== '' && room.take(`${start}${words}\n`) ? start + words : '';
}

/** Pays for the goal and the standing instructions. Only sure instructions and a short goal may use `reserved`. */
export function takeEssentials(room: Room, digest: Digest, wording: Wording, reserved: number): [string, string] {
  const whole = room.left;
  const sure = digest.instructions.filter(({ certainty }) => certainty !== 'possible');
  const needed = room.priceUpTo(
    sure.map((entry) => `${cited(entry).text}\n`),
    whole,
  );
  const least = Math.min(GOAL_TOKENS.least, whole / 3);
  const price = clamp((whole - reserved - needed) * 0.45, least, GOAL_TOKENS.most);
  const goal = takeGoal(room, digest.opening, wording.goal, price);

  const list = new List(wording.instructions, '\n');
  const admit = (certainty: Certainty, most: number): void => {
    const given = digest.instructions.filter((entry) => entry.certainty === certainty && !goal.includes(entry.text));
    share(room, most, [list.offer(fromBothEnds(given).map(cited))]);
  };
  admit('stated', room.left);
  admit('likely', Math.max(room.left - reserved, room.left / 2));
  admit('possible', Math.min(room.left - reserved, Math.max(GOAL_TOKENS.least, whole * DOUBTFUL_SHARE)));
  return [goal, list.text()];
}
