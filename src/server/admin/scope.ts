import type { FastifyReply } from 'fastify';
import type { FastifyPluginAsyncZod } from 'fastify-type-provider-zod';
import { z } from 'zod';

/** The part of the server under /admin, where a route's zod schemas type its handler. */
export type Admin = Parameters<FastifyPluginAsyncZod>[0];

export const pageQuery = z.object({
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(500).default(100),
});

const outcomeSchema = z.object({ warning: z.string().nullable().describe('Set if it was done only in part.') });

export type Outcome = z.output<typeof outcomeSchema>;

/** The response of every route that changes something and has nothing else to tell. */
export const DONE = { 200: outcomeSchema };

export async function outcomeOf(work: Promise<unknown>): Promise<Outcome> {
  const warning = await work;
  return { warning: typeof warning === 'string' ? warning : null };
}

/** Aborted if the client hangs up before its answer. */
export function hangUpOf({ raw }: FastifyReply): AbortSignal {
  const hangUp = new AbortController();
  raw.once('close', () => raw.writableFinished || hangUp.abort());
  return hangUp.signal;
}
