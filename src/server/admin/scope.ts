import type { FastifyReply } from 'fastify';
import type { FastifyPluginAsyncZod } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { changeViewSchema, type Outcome, outcomeSchema } from '../../admin/views.js';

/** The part of the server under /admin, where a route's zod schemas type its handler. */
export type Admin = Parameters<FastifyPluginAsyncZod>[0];

export const pageQuery = z.object({
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(500).default(100),
});

export const searchQuery = pageQuery.extend({ query: z.string().trim().max(1000).default('') });

export const version = z
  .string()
  .optional()
  .describe('Refuse the change if what it changes is no longer at this version.');

/** The response of every route that changes something and has nothing else to tell. */
export const DONE = { 200: outcomeSchema };
export const CHANGES = { 200: z.array(changeViewSchema) };

/** The outcome of a change that has no more to say for itself than how to take it back. */
export const done = (undo: string | null = null): Outcome => ({ warning: null, effects: [], undo });

/** Aborted if the client hangs up before its answer. */
export function hangUpOf({ raw }: FastifyReply): AbortSignal {
  const hangUp = new AbortController();
  raw.once('close', () => raw.writableFinished || hangUp.abort());
  return hangUp.signal;
}
