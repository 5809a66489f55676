import { z } from 'zod';
import { FileHistory } from '../../admin/file-history.js';
import { outcomeSchema } from '../../admin/views.js';
import { askerOf } from '../../admin/writing.js';
import type { Wiki } from '../../memory/wiki.js';
import type { Services } from '../../pipeline/services.js';
import { type Admin, CHANGES, DONE, done, hangUpOf, searchQuery, version } from './scope.js';

export const ownerParams = z.object({ owner: z.string() });

const pathQuery = z.object({ path: z.string() });
const named = z.object({ path: z.string(), title: z.string() });
const listSchema = z.object({
  total: z.int().nullable().describe('Null for a query that has more matches than were asked for.'),
  pages: z.array(named.extend({ modifiedMs: z.number().optional(), excerpt: z.string().optional() })),
});
const pageSchema = named.extend({
  text: z.string().describe('The whole file.'),
  body: z.string().describe('What a model may be shown of it.'),
  tags: z.array(z.string()).readonly(),
  version: z.string(),
  fault: z.string().nullable(),
});
const WRITTEN = { 200: pageSchema.extend(outcomeSchema.shape) };
const linksSchema = z.object({
  links: z.array(
    z.object({ target: z.string(), to: z.string().nullable().describe('Null if no page has that name.') }),
  ),
  backlinks: z.array(named),
});
const graphSchema = z.object({
  pages: z.array(named).readonly(),
  links: z.array(z.object({ from: z.string(), to: z.string() })).readonly(),
});
const findingSchema = z.object({ kind: z.string(), path: z.string(), detail: z.string() });

export type PageList = z.output<typeof listSchema>;
export type PageView = z.output<typeof pageSchema>;
export type LinksView = z.output<typeof linksSchema>;
export type GraphView = z.output<typeof graphSchema>;
export type FindingView = z.output<typeof findingSchema>;

export function historyOf(wiki: Wiki, owner: string): FileHistory {
  return new FileHistory(wiki.pathOf(owner), 'undo', `/memory/${encodeURIComponent(owner)}/changes`);
}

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
        querystring: searchQuery,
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
        response: WRITTEN,
      },
    },
    async ({ params: { owner }, body }) => {
      const [{ page }, undo] = await historyOf(wiki, owner).track(
        (files) => wiki.create(owner, body, 'person', files),
        ({ page }) => `Write ${page.path}`,
      );
      return { ...page, ...done(undo) };
    },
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
        response: WRITTEN,
      },
    },
    async ({ params: { owner }, query: { path }, body }) => {
      const [page, undo] = await historyOf(wiki, owner).track(
        (files) => wiki.update(owner, path, body.text, body.version, files),
        () => `Edit ${path}`,
      );
      return { ...page, ...done(undo) };
    },
  );

  admin.delete(
    '/memory/:owner/page',
    { schema: { ...onPage, summary: 'Delete a page', querystring: pathQuery.extend({ version }), response: DONE } },
    async ({ params: { owner }, query: { path, version } }) => {
      const [, undo] = await historyOf(wiki, owner).track(
        (files) => wiki.delete(owner, path, version, files),
        () => `Delete ${path}`,
      );
      return done(undo);
    },
  );

  admin.get(
    '/memory/:owner/links',
    {
      schema: { ...onPage, summary: "Where a page's links lead, and what links to it", response: { 200: linksSchema } },
    },
    ({ params, query }) => wiki.linksOf(params.owner, query.path),
  );

  admin.get(
    '/memory/:owner/changes',
    { schema: { summary: "People's latest changes to a folder, newest first", params, response: CHANGES } },
    async ({ params }) => historyOf(wiki, params.owner).list(),
  );

  admin.post(
    '/memory/:owner/changes/:id/undo',
    { schema: { summary: 'Take a change back', params: params.extend({ id: z.string() }), response: DONE } },
    async ({ params }) => historyOf(wiki, params.owner).undo(params.id),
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
