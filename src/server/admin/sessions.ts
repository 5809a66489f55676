import { z } from 'zod';
import { exportJson, exportMarkdown } from '../../admin/archive.js';
import { deleteSession, listSessions, searchSessions } from '../../admin/catalogue.js';
import { modesOf, openEditContext, requireSession, storedHeadOf } from '../../admin/context.js';
import { viewLayout } from '../../admin/layout-view.js';
import { numbersOf, rangeIn, widened } from '../../admin/ranges.js';
import { readMessages, readPoints, readPrompt, requireSent } from '../../admin/reading.js';
import { search } from '../../admin/search.js';
import {
  layoutViewSchema,
  numbersSchema,
  promptViewSchema,
  searchViewSchema,
  transcriptMessageSchema,
} from '../../admin/views.js';
import type { Services } from '../../pipeline/services.js';
import type { Opened } from '../../session/sessions.js';
import { pointSchema, usageSchema } from '../../session/usage.js';
import { describeRest } from '../../summarizer/brake.js';
import { shortHash } from '../../support/hash.js';
import { type Admin, DONE, done, pageQuery, searchQuery } from './scope.js';

export const sessionParams = z.object({ key: z.string().regex(/^[\w-]+$/) });

const textQuery = pageQuery.extend({
  characters: z.coerce.number().int().min(1).default(4000).describe('Longer texts are clipped.'),
});

const sessionSchema = usageSchema.pick({ title: true, lastUsedAt: true, totals: true, latest: true }).extend({
  key: z.string(),
  id: z.string(),
  tenant: z.string(),
  profile: z.string().nullable().describe('The one that a person chose for it.'),
  modes: z.object({
    next: z.string().describe('The one that the next request is expected to use.'),
    asked: z.string().nullable().describe("The one that the client's header names, which wins."),
    usual: z.string().describe('The one that holds if neither the client nor a person names any.'),
  }),
  messages: z.int().describe('How many are stored.'),
  drafts: z.int(),
  revision: z.string().describe('Changes with anything in the session.'),
});

export type SessionView = z.output<typeof sessionSchema>;

function viewOf(services: Services, opened: Opened): SessionView {
  const { key, session, usage } = opened;
  const { id, tenant, profile, edition, chapters, createdAt } = session;
  const { title, lastUsedAt, totals, latest } = usage;
  const written = chapters.map((chapter) => [chapter.id, chapter.writtenAt]);
  const { asked, usual = services.profiles.default.name } = modesOf(opened);
  return {
    ...{ key, id, tenant, profile, title, totals },
    latest: latest?.isUnsent ? null : latest,
    modes: { next: asked ?? profile ?? usual, asked, usual },
    lastUsedAt: lastUsedAt || createdAt,
    messages: storedHeadOf(services, opened)?.length ?? 0,
    drafts: chapters.filter(({ draft }) => draft).length,
    revision: shortHash(JSON.stringify([edition, lastUsedAt, written, describeRest(services.cache, key)])),
  };
}

export function registerSessions(admin: Admin, services: Services): void {
  const params = sessionParams;
  const find = ({ key }: z.output<typeof params>): Promise<Opened> => requireSession(services, key);

  admin.get(
    '/sessions',
    {
      schema: {
        summary: 'Sessions, newest first',
        querystring: searchQuery,
        response: { 200: z.array(sessionSchema) },
      },
    },
    async ({ query: { query, offset, limit } }) => {
      const found = await (query
        ? searchSessions(services, query, offset, limit)
        : listSessions(services, offset, limit));
      return found.map((opened) => viewOf(services, opened));
    },
  );

  admin.get(
    '/sessions/:key',
    { schema: { summary: "A session's usage and latest request", params, response: { 200: sessionSchema } } },
    async (request) => viewOf(services, await find(request.params)),
  );

  admin.delete(
    '/sessions/:key',
    { schema: { summary: 'Delete a session with all that was stored for it', params, response: DONE } },
    async (request) => {
      const { key } = await find(request.params);
      await deleteSession(services, key);
      services.events.emit('sessionDeleted', key);
      return done();
    },
  );

  admin.get(
    '/sessions/:key/foldable',
    {
      schema: {
        summary: 'The least range around a message that can be folded',
        params,
        querystring: z.object({ number: z.coerce.number().int().min(1) }),
        response: { 200: numbersSchema },
      },
    },
    async ({ params, query: { number } }) => {
      const { transcript, received } = await openEditContext(services, params.key);
      return numbersOf(widened(received, rangeIn(transcript, { first: number, last: number })));
    },
  );

  admin.get(
    '/sessions/:key/layout',
    { schema: { summary: 'Folds, chapters, arcs and pins', params, response: { 200: layoutViewSchema } } },
    async (request) => viewLayout(await openEditContext(services, request.params.key)),
  );

  admin.get(
    '/sessions/:key/messages',
    {
      schema: {
        summary: 'The transcript',
        params,
        querystring: textQuery,
        response: { 200: z.array(transcriptMessageSchema) },
      },
    },
    async (request) => readMessages(services, await find(request.params), request.query),
  );

  admin.get(
    '/sessions/:key/requests',
    { schema: { summary: 'Tokens received and sent, by request', params, response: { 200: z.array(pointSchema) } } },
    async (request) => readPoints(services, await find(request.params)),
  );

  admin.get(
    '/sessions/:key/prompt',
    {
      schema: {
        summary: 'The last forwarded prompt',
        params,
        querystring: textQuery,
        response: { 200: promptViewSchema },
      },
    },
    async (request) => readPrompt(services, await find(request.params), request.query),
  );

  admin.get(
    '/sessions/:key/search',
    {
      schema: {
        summary: 'Where a text stands in the transcript or the last prompt, in any letter case and without accents',
        params,
        querystring: searchQuery.pick({ query: true }).extend({
          in: z.enum(['messages', 'prompt', 'json']).default('messages').describe('`json`: the prompt as written.'),
        }),
        response: { 200: searchViewSchema },
      },
    },
    async ({ params, query }) => search(services, await find(params), query.query, query.in),
  );

  const exporters = {
    markdown: (opened: Opened) => exportMarkdown(services, opened.key),
    json: (opened: Opened) => exportJson(services, opened.key),
    prompt: async (opened: Opened) => (await requireSent(services, opened)).body,
  };
  const format = z
    .enum(['markdown', 'json', 'prompt'])
    .default('json')
    .describe('Markdown to read, JSON to import, or the body of the last forwarded request.');
  admin.get(
    '/sessions/:key/export',
    { schema: { summary: 'A session as a file', params, querystring: z.object({ format }) } },
    async ({ params, query }, reply) => {
      const text = await exporters[query.format](await find(params));
      reply.type(query.format === 'markdown' ? 'text/markdown; charset=utf-8' : 'application/json; charset=utf-8');
      return Buffer.from(text ?? '');
    },
  );
}
