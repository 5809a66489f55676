import { fill, type Wording } from '../../config/wording.js';
import { clamp } from '../../support/numbers.js';
import { essenceOf } from '../digest/goal.js';
import type { Digest } from '../digest/index.js';
import type { Certainty } from '../digest/instructions.js';
import { fromBothEnds, oneLine, sentencesOf } from '../digest/text.js';
import type { Entry } from '../digest/work.js';
import { levelFor } from '../shorten.js';
import { List, share } from './list.js';
import type { Room } from './room.js';

/** The opening request gets this many tokens, as the room allows. */
const GOAL_TOKENS = { least: 36, most: 800 } as const;
const GREETING_TOKENS = 32;
/** The most of the room that sentences which may not be instructions at all can take. */
const DOUBTFUL_SHARE = 0.12;
/** The allowance has been raised for the work in hand, which may so take most of it. */
const IN_HAND_SHARE = 0.85;
/** A sentence that demands, forbids or excepts something, or that names a file or a piece of code. */
const RULE = /\b(?:must|never|always|except\w*|only|unless|not|required?|important)\b|n't|`|\w\.\w/i;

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

/** The lines of a document that fit in `price`: first those that read like rules, then the earliest. */
function essentialLines(room: Room, text: string, price: number): string {
  const lines = text.split('\n').flatMap(sentencesOf);
  const byWorth = [...lines.entries()].sort(([, a], [, b]) => Number(RULE.test(b)) - Number(RULE.test(a)));
  const kept = new Set<number>();
  let left = price;
  for (const [place, line] of byWorth) {
    const cost = room.price(`${line}\n…\n`);
    if (cost > left) continue;
    kept.add(place);
    left -= cost;
  }
  const shown = lines.flatMap((line, place) =>
    kept.has(place) ? line : kept.has(place - 1) || place === 0 ? '…' : [],
  );
  return kept.size > 0 ? shown.join('\n') : '';
}

/** A text under its heading, with a way to make it shorter. */
interface Part {
  readonly heading: string;
  readonly text: string;
  readonly cut: (room: Room, text: string, price: number) => string;
}

function partsOf({ inHand, opening, root }: Digest, wording: Wording): { task: Part[]; plans: Part[]; files: Part[] } {
  const headed = (template: string, at: number, path = ''): string =>
    `${fill(template, { number: `#${at + 1}`, path: path.replace(root, '') })}\n`;
  const start = (room: Room, text: string, price: number): string => room.shorten(text, price);
  const title = inHand.requests[0]?.at === opening.at(-1)?.at ? wording.goal : wording.task;
  return {
    task: inHand.requests.map(({ text, at }, place) => ({
      heading: `${place === 0 ? `${title} ` : ''}#${at + 1} `,
      text,
      cut: abridged,
    })),
    plans: inHand.plans.map(({ text, at }) => ({ heading: headed(wording.plan, at), text, cut: start })),
    files: inHand.files.map(({ text, at, path, isDocument }) => ({
      heading: headed(wording.file, at, path),
      text,
      cut: isDocument ? essentialLines : (): string => '',
    })),
  };
}

/** Pays for the task in hand, its plan and the files that it names, within `most`. The largest give way first. */
function takeInHand(room: Room, digest: Digest, wording: Wording, most: number): Record<'task' | 'rest', string> {
  const { task, plans, files } = partsOf(digest, wording);
  const floor = room.left - most;
  const priceOf = ({ heading, text }: Part): number => room.price(`${heading}${text.slice(0, most * 8)}\n`);
  const level = levelFor([...task, ...plans, ...files.slice(0, 1)].map(priceOf), most);
  const take = (part: Part): string[] => {
    const price = Math.min(level, room.left - floor);
    const words = priceOf(part) <= price ? part.text : part.cut(room, part.text, price - room.price(part.heading) - 2);
    return words !== '' && room.take(`${part.heading}${words}\n`, floor) ? [part.heading + words] : [];
  };
  const [asked, planned] = [task.flatMap(take), plans.flatMap(take)];
  return { task: asked.join('\n'), rest: [...files.flatMap(take), ...planned].join('\n') };
}

/** The opening request, unless that is the task in hand. A finished task gets few words, beside the one before this. */
function takeOpening(room: Room, { opening, inHand }: Digest, wording: Wording, price: number): string {
  const isOpening = ({ at }: Entry): boolean => at === opening.at(-1)?.at;
  if (inHand.requests.some(isOpening)) return '';
  if (!inHand.earlier.some(isOpening)) return takeGoal(room, opening, wording.goal, price);
  const earlier = inHand.earlier.filter((entry, place, all) => isOpening(entry) || place === all.length - 1);
  return takeGoal(room, earlier, wording.earlierGoal, Math.min(price, 2 * GOAL_TOKENS.least));
}

/**
 * Pays for the work in hand, the goal and the standing instructions. Only the first, sure instructions and a short goal
 * may use `reserved`. The first text that it gives holds the requests.
 */
export function takeEssentials(room: Room, digest: Digest, wording: Wording, reserved: number): string[] {
  const sure = digest.instructions.filter(({ certainty }) => certainty !== 'possible');
  const needed = room.priceUpTo(
    sure.map((entry) => `${cited(entry).text}\n`),
    room.left,
  );
  const inHand = takeInHand(room, digest, wording, room.left * IN_HAND_SHARE - Math.min(needed, room.left / 3));
  const whole = room.left;
  const least = Math.min(GOAL_TOKENS.least, whole / 3);
  const price = clamp((whole - reserved - needed) * 0.45, least, GOAL_TOKENS.most);
  const goal = [takeOpening(room, digest, wording, price), inHand.task].filter(Boolean).join('\n');
  const root = digest.root && `${wording.root} ${digest.root}`;

  const list = new List(wording.instructions, '\n');
  const admit = (certainty: Certainty, most: number): void => {
    const given = digest.instructions.filter((entry) => entry.certainty === certainty && !goal.includes(entry.text));
    share(room, most, [list.offer(fromBothEnds(given).map(cited))]);
  };
  admit('stated', room.left);
  admit('likely', Math.max(room.left - reserved, room.left / 2));
  admit('possible', Math.min(room.left - reserved, Math.max(GOAL_TOKENS.least, whole * DOUBTFUL_SHARE)));
  return [goal, list.text(), inHand.rest, root && room.take(`${root}\n`) ? root : ''];
}
