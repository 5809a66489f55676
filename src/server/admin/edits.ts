import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { carryOut, type Decision, foresee, listChanges, undoChange } from '../../admin/changes.js';
import { type EditContext, openEditContext, type Seen } from '../../admin/context.js';
import { bringBack, compactNow, fileRange, setLeftOut, setPin, setProfile } from '../../admin/folds.js';
import {
  bindArc,
  decideDraft,
  editSummary,
  moveSummary,
  revertSummary,
  rewriteSummary,
} from '../../admin/summaries.js';
import { numbersSchema, type Outcome } from '../../admin/views.js';
import type { WriteOptions } from '../../admin/writing.js';
import type { Services } from '../../pipeline/services.js';
import { type Admin, CHANGES, DONE, hangUpOf, version } from './scope.js';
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
const versioned = z.strictObject({ version }).nullish();
const ranged = noted.extend(numbersSchema.shape);

const written = z
  .strictObject({
    title,
    story,
    facts: z.array(z.strictObject({ subject: title, value: text(4000).min(1) })).max(500),
    topics: z.array(title.min(1)).max(500),
    state: text(10_000),
  })
  .partial();
const content = written
  .extend({ version })
  .refine(({ version, ...changes }) => Object.keys(changes).length > 0, 'must hold something to change');

const querystring = z.object({
  preview: z.stringbool().default(false).describe('Answer what would happen, change nothing, and ask no model.'),
});

interface Request {
  readonly params: { readonly key: string };
  readonly query: z.output<typeof querystring>;
  readonly body?: unknown;
}

type Decide = (context: EditContext, options: WriteOptions) => Decision | Promise<Decision>;

/** Each holds from the session's next request. */
export function registerEdits(admin: Admin, services: Services): void {
  const onSession = { params: sessionParams, querystring, response: DONE };
  const onSummary = { ...onSession, params: sessionParams.extend({ id: z.string() }) };
  const onMessage = { ...onSession, params: sessionParams.extend({ number: z.coerce.number().int().min(1) }) };
  const seenIn = (request: {
    params: { id: string };
    body?: { version?: string | undefined } | null | undefined;
  }): Seen => ({
    id: request.params.id,
    version: request.body?.version,
  });

  async function run({ params, query, body }: Request, reply: FastifyReply, decide: Decide): Promise<Outcome> {
    const note = z.object(noted.shape).safeParse(body).data?.note ?? '';
    const options = { note, signal: hangUpOf(reply), isPreview: query.preview };
    const context = await openEditContext(services, params.key);
    return (query.preview ? foresee : carryOut)(context, await decide(context, options));
  }

  admin.patch(
    '/sessions/:key',
    {
      schema: {
        ...onSession,
        summary: 'Set the mode or profile',
        body: z.strictObject({ profile: z.string().nullable() }),
      },
    },
    (request, reply) => run(request, reply, (context) => setProfile(context, request.body.profile)),
  );

  admin.post(
    '/sessions/:key/compact',
    { schema: { ...onSession, summary: 'Fold all but the protected turns now', body: noted.nullish() } },
    (request, reply) => run(request, reply, compactNow),
  );

  admin.post(
    '/sessions/:key/file',
    {
      schema: {
        ...onSession,
        summary: "Fold a range into a chapter: the model's, or your own story",
        body: ranged.extend(written.shape),
      },
    },
    (request, reply) => run(request, reply, (context, options) => fileRange(context, request.body, options)),
  );

  admin.post(
    '/sessions/:key/bind',
    { schema: { ...onSession, summary: 'Bind the summaries that fill a range into an arc', body: ranged } },
    (request, reply) => run(request, reply, (context, options) => bindArc(context, request.body, options)),
  );

  admin.post(
    '/sessions/:key/restore',
    { schema: { ...onSession, summary: 'Bring folded messages back, for as long as they fit', body: numbersSchema } },
    (request, reply) => run(request, reply, (context) => bringBack(context, request.body)),
  );

  admin.put(
    '/sessions/:key/pins/:number',
    {
      schema: {
        ...onMessage,
        summary: 'Pin a message, so that it stays in view, or unpin it',
        body: z.strictObject({ pinned: z.boolean() }),
      },
    },
    (request, reply) => run(request, reply, (context) => setPin(context, request.params.number, request.body.pinned)),
  );

  admin.put(
    '/sessions/:key/left-out/:number',
    {
      schema: {
        ...onMessage,
        summary: 'Leave a message out of the context, or put it back',
        description: 'A call goes with its results, and the summaries that were written from it go too.',
        body: z.strictObject({ leftOut: z.boolean() }),
      },
    },
    (request, reply) =>
      run(request, reply, (context) => setLeftOut(context, request.params.number, request.body.leftOut)),
  );

  admin.patch(
    '/sessions/:key/summaries/:id',
    {
      schema: {
        ...onSummary,
        summary: 'Edit or retitle a chapter or arc',
        description:
          "A new story drops the model's facts and state, unless they are sent too and repeat no word that it took out.",
        body: content,
      },
    },
    (request, reply) => {
      const { version, ...changes } = request.body;
      return run(request, reply, (context) => editSummary(context, seenIn(request), changes));
    },
  );

  admin.post(
    '/sessions/:key/summaries/:id/rewrite',
    { schema: { ...onSummary, summary: 'Have the model write it again', body: noted.extend({ version }).nullish() } },
    (request, reply) => run(request, reply, (context, options) => rewriteSummary(context, seenIn(request), options)),
  );

  admin.post(
    '/sessions/:key/summaries/:id/range',
    {
      schema: {
        ...onSummary,
        summary: 'Move it to another range, with its text or written again',
        body: ranged.extend({ rewrite: z.boolean().default(false), version }),
      },
    },
    (request, reply) =>
      run(request, reply, (context, options) => moveSummary(context, seenIn(request), request.body, options)),
  );

  admin.post(
    '/sessions/:key/summaries/:id/revert',
    { schema: { ...onSummary, summary: 'Delete it, and bring back what it stood for', body: versioned } },
    (request, reply) => run(request, reply, (context) => revertSummary(context, seenIn(request))),
  );

  admin.post(
    '/sessions/:key/summaries/:id/approve',
    { schema: { ...onSummary, summary: 'Use a draft', body: versioned } },
    (request, reply) => run(request, reply, (context) => decideDraft(context, seenIn(request), true)),
  );

  admin.post(
    '/sessions/:key/summaries/:id/reject',
    { schema: { ...onSummary, summary: 'Drop a draft', body: versioned } },
    (request, reply) => run(request, reply, (context) => decideDraft(context, seenIn(request), false)),
  );

  admin.get(
    '/sessions/:key/changes',
    { schema: { summary: "People's latest changes, newest first", params: sessionParams, response: CHANGES } },
    async ({ params }) => listChanges(await openEditContext(services, params.key)),
  );

  admin.post(
    '/sessions/:key/changes/:id/undo',
    {
      schema: {
        ...onSession,
        summary: 'Take a change back',
        params: sessionParams.extend({ id: z.coerce.number().int() }),
      },
    },
    (request, reply) => run(request, reply, (context) => undoChange(context, request.params.id)),
  );
}
