/** Days, in the time zone of the machine that Pleat runs on. */

import { fill, type Wording } from '../config/wording.js';

const WEEKDAY = new Intl.DateTimeFormat('en', { weekday: 'long' });
const LOCALES = 'en es pt fr de it nl pl tr ru uk hi ar zh ja ko th vi id'.split(' ');
const DAYS_BACK = 7;

const twoDigits = (number: number): string => String(number).padStart(2, '0');

/** "2025-03-17". */
function dateOf(time: number): string {
  const date = new Date(time);
  return `${date.getFullYear()}-${twoDigits(date.getMonth() + 1)}-${twoDigits(date.getDate())}`;
}

/** "Monday 2025-03-17", or '' if the time is not known. */
export const dayOf = (time: number | undefined): string =>
  time === undefined ? '' : `${WEEKDAY.format(time)} ${dateOf(time)}`;

/** A model cannot tell from dated text what "yesterday" or "tomorrow" was, unless it knows the day. */
export function todayAfter(earliest: number | undefined, now: number | undefined, wording: Wording): string {
  const isNeeded = earliest !== undefined && now !== undefined && dayOf(earliest) !== dayOf(now);
  return isNeeded ? fill(wording.today, { day: dayOf(now) }) : '';
}

let known: { today: number; days: { from: number; to: number; names: RegExp }[] } | undefined;

/** The last days, each with the words for it in many languages: "yesterday", "vorgestern", "lundi". */
function recentDays(now: number): NonNullable<typeof known>['days'] {
  const midnight = (back: number): number => {
    const date = new Date(now);
    return new Date(date.getFullYear(), date.getMonth(), date.getDate() - back).getTime();
  };
  if (known?.today === midnight(0)) return known.days;
  const days = Array.from({ length: DAYS_BACK - 1 }, (_, nth) => {
    const names = LOCALES.flatMap((locale) => [
      new Intl.RelativeTimeFormat(locale, { numeric: 'auto' }).format(-1 - nth, 'day'),
      new Intl.DateTimeFormat(locale, { weekday: 'long' }).format(midnight(1 + nth)),
    ]);
    const pattern = `(?<![a-zа-я])(?:${names.join('|')})(?![a-zа-я])`;
    return { from: midnight(1 + nth), to: midnight(nth), names: new RegExp(pattern, 'iu') };
  });
  known = { today: midnight(0), days };
  return days;
}

/** Whether a time lies on a day that `text` names. Undefined if it names none. */
export function onDayNamedIn(
  text: string,
  now: number | undefined,
): ((time: number | undefined) => boolean) | undefined {
  const named = (now === undefined ? [] : recentDays(now)).filter(({ names }) => names.test(text));
  if (named.length === 0) return undefined;
  return (time) => time !== undefined && named.some(({ from, to }) => from <= time && time < to);
}
