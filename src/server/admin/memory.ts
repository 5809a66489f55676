import { z } from 'zod';
import { askerOf } from '../../admin/writing.js';
import type { Services } from '../../pipeline/services.js';
import { type Admin, DONE, hangUpOf, outcomeOf, pageQuery } from './scope.js';

export const ownerParams = z.object({ owner: z.string() });

const pathQuery = z.object({ path: z.string() });
const named = z.object({ path: z.string(), title: z.string() });
const listSchema = z.object({
  total: z.int().nullable().describe('Null for a query that has more matches than were asked for.'),
  pages: z.array(named.extend({ modifiedMs: z.number().optional(), excerpt: z.string().optional() })),
});
const pageSchema = named.extend({ text: z.string(), version: z.string(), fault: z.string().nullable() });
const graphSchema = z.object({
  pages: z.array(named).readonly(),
  links: z.array(z.object({ from: z.string(), to: z.string() })).readonly(),
});
const findingSchema = z.object({ kind: z.string(), path: z.string(), detail: z.string() });

export type PageList = z.output<typeof listSchema>;
export type PageView = z.output<typeof pageSchema>;
export type GraphView = z.output<typeof graphSchema>;
export type FindingView = z.output<typeof findingSchema>;

export function registerMemory(admin: Admin, services: Services): void {
  const { wiki } = services.memories;
  const params = ownerParams;
  const onPage = { params, querystring: pathQuery, response: { 200: pageSchema } };

  admin.get(
    '/memory/:owner/pages',
    {
      schema: {
        summary: "A folder's pages: the newest first, or the best matches of a query",
        params,
        querystring: pageQuery.extend({ query: z.string().trim().max(1000).default('') }),
        response: { 200: listSchema },
      },
    },
    async ({ params: { owner }, query: { query, offset, limit } }) => {
      const end = offset + limit;
      const pages = await (query ? wiki.search(owner, query, end + 1) : wiki.list(owner));
      return { total: query && pages.length > end ? null : pages.length, pages: pages.slice(offset, end) };
    },
  );

  admin.post(
    '/memory/:owner/pages',
    {
      schema: {
        summary: 'Write a new page',
        params,
        body: z.strictObject({ title: z.string(), content: z.string() }),
        response: { 200: pageSchema },
      },
    },
    async ({ params, body }) => (await wiki.create(params.owner, body)).page,
  );

  admin.get('/memory/:owner/page', { schema: { ...onPage, summary: 'A page' } }, ({ params, query }) =>
    wiki.read(params.owner, query.path),
  );

  admin.put(
    '/memory/:owner/page',
    {
      schema: {
        ...onPage,
        summary: "Replace a page's text, if it is still at that version",
        body: z.strictObject({ text: z.string(), version: z.string() }),
      },
    },
    ({ params, query, body }) => wiki.update(params.owner, query.path, body.text, body.version),
  );

  admin.delete(
    '/memory/:owner/page',
    { schema: { ...onPage, summary: 'Delete a page', response: DONE } },
    ({ params, query }) => outcomeOf(wiki.delete(params.owner, query.path)),
  );

  admin.get(
    '/memory/:owner/graph',
    { schema: { summary: 'The links between pages', params, response: { 200: graphSchema } } },
    ({ params }) => wiki.graph(params.owner),
  );

  admin.post(
    '/memory/:owner/lint',
    {
      schema: {
        summary: 'Find orphans, stale pages and broken links and, with a model, contradictions',
        params,
        body: z.strictObject({ model: z.string().trim().min(1).max(200).optional() }).nullish(),
        response: { 200: z.array(findingSchema) },
      },
    },
    ({ params, body }, reply) =>
      wiki.lint(params.owner, { ask: body?.model ? askerOf(services, body.model, hangUpOf(reply)) : undefined }),
  );
}
