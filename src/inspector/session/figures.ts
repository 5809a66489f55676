import type { SessionView } from '../../server/admin/sessions.js';
import type { Latest } from '../../session/usage.js';

export const contextUsed = ({ promptTokens, completionTokens }: Latest): number => promptTokens + completionTokens;

/** Rules and memories can make a short chat's prompts larger than they came. */
export const tokensSaved = ({ totals }: SessionView): number => Math.max(0, totals.tokensIn - totals.tokensSent);

export const pathOf = ({ key }: SessionView): string => `/sessions/${key}`;
