import type { z } from 'zod';
import type { profileSchema } from './profile.js';

/** The built-in profiles, as what each changes. */
export const MODES = {
  auto: {},
  compact: {
    fold: { keepTurns: 3, early: { budget: 0.3, start: 0.25, share: 0.8 } },
    summary: { maxFacts: 15, maxTopics: 8, digestCharacters: 1000 },
  },
  balanced: {
    fold: { keepTurns: 6, early: { budget: 0.4, start: 0.4, share: 0.65 } },
    summary: { maxFacts: 30, maxTopics: 15, digestCharacters: 2000 },
  },
  detail: {
    fold: { keepTurns: 10, early: { budget: 0.5, start: 0.6, share: 0.5 } },
    summary: { maxFacts: 50, maxTopics: 25, digestCharacters: 4000 },
  },
  story: { chapters: { every: 9, lag: 65 } },
} as const satisfies Record<string, z.input<typeof profileSchema>>;
