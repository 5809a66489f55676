import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { type EditContext, openEditContext } from '../../admin/context.js';
import { bringBack, compactNow, fileRange, setPin, setProfile } from '../../admin/folds.js';
import {
  bindArc,
  decideDraft,
  editSummary,
  moveSummary,
  revertSummary,
  rewriteSummary,
} from '../../admin/summaries.js';
import { numbersSchema } from '../../admin/views.js';
import type { WriteOptions } from '../../admin/writing.js';
import type { Services } from '../../pipeline/services.js';
import { type Admin, DONE, hangUpOf, type Outcome, outcomeOf } from './scope.js';
import { sessionParams } from './sessions.js';

const text = (most: number): z.ZodString =>
  z
    .string()
    .trim()
    .max(most)
    .overwrite((value) => value.toWellFormed());
const title = text(200);
const story = text(100_000).min(1, 'must not be blank');
const noted = z.strictObject({ note: text(4000).default('').describe('What the summary must keep.') });
/** For a request that may come without a body. */
const optionalNote = noted.nullish();
const ranged = noted.extend(numbersSchema.shape);

const content = z
  .strictObject({
    title,
    story,
    facts: z.array(z.strictObject({ subject: title, value: text(4000).min(1) })).max(500),
    topics: z.array(title.min(1)).max(500),
    state: text(10_000),
  })
  .partial()
  .refine((changes) => Object.keys(changes).length > 0, 'must hold something to change');

const wishOf = (body: { note: string } | null | undefined, reply: FastifyReply): WriteOptions => ({
  note: body?.note ?? '',
  signal: hangUpOf(reply),
});

/** Each holds from the session's next request. */
export function registerEdits(admin: Admin, services: Services): void {
  const onSession = { params: sessionParams, response: DONE };
  const onSummary = { params: sessionParams.extend({ id: z.string() }), response: DONE };
  const run = ({ key }: { key: string }, work: (context: EditContext) => Promise<unknown>): Promise<Outcome> =>
    outcomeOf(openEditContext(services, key).then(work));

  admin.patch(
    '/sessions/:key',
    {
      schema: {
        ...onSession,
        summary: 'Set the mode or profile',
        body: z.strictObject({ profile: z.string().nullable() }),
      },
    },
    ({ params, body }) => run(params, (context) => setProfile(context, body.profile)),
  );

  admin.post(
    '/sessions/:key/compact',
    { schema: { ...onSession, summary: 'Fold all but the protected turns now', body: optionalNote } },
    ({ params, body }, reply) => run(params, (context) => compactNow(context, wishOf(body, reply))),
  );

  admin.post(
    '/sessions/:key/file',
    {
      schema: {
        ...onSession,
        summary: "Fold a range into a chapter: the model's, or your own story",
        body: ranged.extend({ title: title.optional(), story: story.optional() }),
      },
    },
    ({ params, body }, reply) => run(params, (context) => fileRange(context, body, wishOf(body, reply))),
  );

  admin.post(
    '/sessions/:key/bind',
    { schema: { ...onSession, summary: 'Bind the summaries that fill a range into an arc', body: ranged } },
    ({ params, body }, reply) => run(params, (context) => bindArc(context, body, wishOf(body, reply))),
  );

  admin.post(
    '/sessions/:key/restore',
    { schema: { ...onSession, summary: 'Bring folded messages back, for as long as they fit', body: numbersSchema } },
    ({ params, body }) => run(params, (context) => bringBack(context, body)),
  );

  admin.put(
    '/sessions/:key/pins/:number',
    {
      schema: {
        summary: 'Pin a message, so that it stays in view, or unpin it',
        params: sessionParams.extend({ number: z.coerce.number().int().min(1) }),
        body: z.strictObject({ pinned: z.boolean() }),
        response: DONE,
      },
    },
    ({ params, body }) => run(params, (context) => setPin(context, params.number, body.pinned)),
  );

  admin.patch(
    '/sessions/:key/summaries/:id',
    {
      schema: {
        ...onSummary,
        summary: 'Edit or retitle a chapter or arc',
        description: "A new story drops the model's facts and state, unless they are sent too.",
        body: content,
      },
    },
    ({ params, body }) => run(params, (context) => editSummary(context, params.id, body)),
  );

  admin.post(
    '/sessions/:key/summaries/:id/rewrite',
    { schema: { ...onSummary, summary: 'Have the model write it again', body: optionalNote } },
    ({ params, body }, reply) => run(params, (context) => rewriteSummary(context, params.id, wishOf(body, reply))),
  );

  admin.post(
    '/sessions/:key/summaries/:id/range',
    {
      schema: {
        ...onSummary,
        summary: 'Move it to another range, with its text or written again',
        body: ranged.extend({ rewrite: z.boolean().default(false) }),
      },
    },
    ({ params, body }, reply) => run(params, (context) => moveSummary(context, params.id, body, wishOf(body, reply))),
  );

  admin.post(
    '/sessions/:key/summaries/:id/revert',
    { schema: { ...onSummary, summary: 'Delete it, and bring back what it stood for' } },
    ({ params }) => run(params, (context) => revertSummary(context, params.id)),
  );

  admin.post(
    '/sessions/:key/summaries/:id/approve',
    { schema: { ...onSummary, summary: 'Use a draft' } },
    ({ params }) => run(params, (context) => decideDraft(context, params.id, true)),
  );

  admin.post(
    '/sessions/:key/summaries/:id/reject',
    { schema: { ...onSummary, summary: 'Drop a draft' } },
    ({ params }) => run(params, (context) => decideDraft(context, params.id, false)),
  );
}
