import type { Numbers } from '../../admin/ranges.js';
import { grouped } from '../../support/numbers.js';

const SHORT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const RELATIVE = new Intl.RelativeTimeFormat('en');
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export const number = (value: number): string => grouped(Math.round(value));
export const short = (value: number): string => SHORT.format(value);
export const rangeOf = ({ first, last }: Numbers): string => (first === last ? `#${first}` : `#${first}–${last}`);

export function ago(at: number, now: number): string {
  const unit = UNITS.find(([, ms]) => now - at >= ms);
  return unit ? RELATIVE.format(-Math.floor((now - at) / unit[1]), unit[0]) : 'just now';
}
