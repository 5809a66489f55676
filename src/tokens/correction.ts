import { z } from 'zod';
import { clamp } from '../support/numbers.js';

/** The last prompt of a conversation for which the server gave its own count. */
export const measurementSchema = z.object({
  /** Pleat's count. */
  tokens: z.number(),
  /** The part that the next prompt may not hold, or the server not count: recalled text, reasoning, images. */
  passing: z.number(),
  /** Instructions and tools. */
  fixed: z.number(),
  /** Names what was folded; prompts that differ in it cannot be compared. */
  layout: z.string(),
  length: z.number(),
  fingerprint: z.string(),
  model: z.string(),
  reported: z.number(),
});

export type Measurement = z.output<typeof measurementSchema>;

/** The server counts at most `scale` times Pleat's count, plus `offset`. */
export interface Correction {
  readonly scale: number;
  readonly offset: number;
}

/** In a shorter prompt, an excess is more likely the template's own text than a different tokenizer. */
const TELLING_TOKENS = 2000;
const LARGEST_SCALE = 4;
/** No tokenizer counts this low, so a lower count is of something else. */
const LOWEST_RATIO = 0.4;
/** The reply that a cache holds, and a template's opening, are not quite what Pleat counts. */
const GROWTH_SLACK = 1.25;
/** A clock in the system prompt changes its size by about this much. */
const FIXED_DRIFT = 8;

export function correctionOf(last: Measurement | undefined): Correction {
  if (!last || last.reported <= last.tokens) return { scale: 1, offset: 0 };
  const scale = clamp(1 + (last.reported - last.tokens) / Math.max(last.tokens, TELLING_TOKENS), 1, LARGEST_SCALE);
  return { scale, offset: clamp(last.reported - last.tokens * scale, 0, TELLING_TOKENS) };
}

export function corrected(tokens: number, { scale, offset }: Correction): number {
  return Math.ceil(tokens * scale + offset);
}

/** Whether a prompt with this layout begins as the measured one did, given that its transcript does. */
export function continues(last: Measurement, now: Pick<Measurement, 'fixed' | 'layout'>): boolean {
  return last.layout === now.layout && Math.abs(last.fixed - now.fixed) <= FIXED_DRIFT;
}

/**
 * By how much Pleat overcounted the measured prompt. It holds only for a prompt that continues that one:
 * that Qwen found the Chinese cheap says nothing about the English that follows.
 */
export function creditOf({ tokens, reported, passing }: Measurement): number {
  return reported < tokens * LOWEST_RATIO ? 0 : Math.max(0, tokens - reported - passing);
}

/** A low count alone proves nothing, but a count that falls while the prompt grew is a silent cut. */
export function showsCut(last: Measurement, now: Measurement): boolean {
  const grew = now.tokens - now.passing > last.tokens - last.passing;
  const mayHaveGone = corrected(last.passing, { ...correctionOf(last), offset: FIXED_DRIFT });
  return continues(last, now) && grew && now.reported < last.reported - mayHaveGone;
}

/** Some servers leave out what their cache held. Such a count is about the size of what is new, and says nothing. */
export function countsNewTextOnly(last: Measurement, now: Measurement): boolean {
  const growth = now.tokens - last.tokens + last.passing;
  const isAboutTheGrowth = now.reported <= corrected(growth * GROWTH_SLACK, correctionOf(last));
  return continues(last, now) && isAboutTheGrowth && now.reported - last.reported < growth * LOWEST_RATIO;
}
