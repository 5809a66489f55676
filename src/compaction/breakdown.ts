import { z } from 'zod';
import { sum } from '../support/numbers.js';
import type { Counter } from '../tokens/counter.js';
import type { Plan } from './plan.js';
import { summaryTokens, tokensOf } from './render.js';

/** What a prompt's tokens are spent on, with the room kept for the reply. */
export const breakdownSchema = z.object({
  instructions: z.number(),
  rules: z.number(),
  memories: z.number(),
  tools: z.number(),
  summaries: z.number(),
  recalled: z.number(),
  history: z.number(),
  toolResults: z.number(),
  reply: z.number(),
});

export type Breakdown = z.output<typeof breakdownSchema>;

/** What the plan cannot tell apart, or never saw. */
export interface Extras {
  readonly rules: number;
  readonly clientTools: number;
  readonly ownTools: number;
  readonly memories: number;
  readonly recalled: number;
}

export function breakdownOf(
  { prompt, layout, tokens, fixed, budget }: Plan,
  extras: Extras,
  counter: Counter,
): Breakdown {
  const { rules, clientTools, ownTools, memories, recalled } = extras;
  const summaries = sum(layout.folds, (fold) => summaryTokens(fold, counter));
  const toolResults = tokensOf(prompt.filter(({ role }) => role === 'tool'));
  return {
    instructions: fixed - rules - clientTools,
    rules,
    memories,
    tools: clientTools + ownTools,
    summaries,
    recalled,
    history: tokens - fixed - summaries - toolResults,
    toolResults,
    reply: budget.reply,
  };
}
