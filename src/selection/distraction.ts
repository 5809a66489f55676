/**
 * A small model that must pick its answer from many passages often picks the wrong one, and overlooks those that stand far
 * from the question. So it gets few, all in one place. docs/measurements.md has the figures.
 */

import { ramp } from '../support/numbers.js';
import type { Need } from './need.js';
import type { Query } from './query.js';
import type { Weights } from './worth.js';

/** In parameters: the size of the reader that was measured, and that from which a model is not taken for small. */
export const SIZES = { measured: 3e8, large: 3e9 } as const;
/** The part of the answer that each token costs such a model. */
const PRICE = 2e-4;

/** From 0 to 1. An order needs all of its material, so only a question counts. A model of unknown size is taken to be large. */
export function distractionOf({ asks }: Query, parameters = Number.POSITIVE_INFINITY): number {
  return asks ? 1 - ramp(Math.log(parameters), Math.log(SIZES.measured), Math.log(SIZES.large)) : 0;
}

export const distractionPrice = (distraction: number, { named }: Need): number => PRICE * distraction * named;

/** Added to the fitted weights, which favour whatever is small, since a large model loses nothing by reading it. */
export const closeMatch = (distraction: number): Weights =>
  distraction > 0 ? { askedWords: 2 * distraction, meaning: 0.7 * distraction } : {};
