import { z } from 'zod';
import type { Range } from '../transcript/range.js';

/** What a model asked of `recall_history`. */
export type Lookup = { readonly page: number } & ({ readonly query: string } | { readonly range: Range });

const QUERY_CHARACTERS = 1000;
const NUMBERS = /^#?(\d{1,9})(?:(?:[-–—:]|\.\.|to)#?(\d{1,9}))?$/;

// Small models fill in every field, with null, '' or 0 for those they do not mean, and mix up strings and numbers.
const text = z
  .union([z.string(), z.number(), z.array(z.union([z.string(), z.number()]))])
  .nullish()
  .transform((value) => String(value ?? '').trim());
const schema = z.object({ query: text, messages: text, page: z.coerce.number().int().min(0).nullish() });

function rangeOf(messages: string): Range | undefined {
  const [, first, last = first] = NUMBERS.exec(messages.replace(/\s/g, '')) ?? [];
  const ends = [Number(first), Number(last)];
  return Math.max(...ends) > 0 ? { from: Math.max(1, Math.min(...ends)) - 1, to: Math.max(...ends) } : undefined;
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Undefined for arguments that ask nothing. Given both numbers and a query, the numbers are the more exact wish. */
export function lookupOf(json: string): Lookup | undefined {
  const { data } = schema.safeParse(parsed(json));
  if (!data) return undefined;
  const page = data.page || 1;
  const range = rangeOf(data.messages);
  if (range) return { range, page };
  return data.query === '' ? undefined : { query: data.query.slice(0, QUERY_CHARACTERS), page };
}
