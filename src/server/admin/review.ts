import { z } from 'zod';
import type { Outcome } from '../../admin/views.js';
import type { Files } from '../../config/files.js';
import type { Services } from '../../pipeline/services.js';
import { historyOf, ownerParams } from './memory.js';
import { type Admin, DONE, done, version } from './scope.js';

const waiting = z.object({ owner: z.string(), id: z.string(), atMs: z.number(), title: z.string() });
const saveSchema = waiting.extend({
  ownerName: z.string(),
  excerpt: z.string(),
  path: z.string(),
  version: z.string(),
});
const proposalSchema = waiting
  .omit({ owner: true })
  .extend({ content: z.string(), source: z.enum(['model', 'summary']) });
const memorySchema = z.object({
  root: z.string(),
  owners: z.array(z.string()).describe('The folders that exist, then those that a client would get.'),
  names: z.record(z.string(), z.string()).describe('For each of those, its tenant and user as people write them.'),
  saves: z.array(saveSchema).describe("The model's saves that nobody has seen, newest first."),
  proposals: z.array(z.object({ owner: z.string(), count: z.int() })).describe('How many wait in each folder.'),
});

export type MemoryView = z.output<typeof memorySchema>;
export type SaveView = z.output<typeof saveSchema>;
export type ProposalView = z.output<typeof proposalSchema>;

export function registerReview(admin: Admin, { memories }: Services): void {
  const { wiki, review } = memories;
  const onItem = { params: ownerParams.extend({ id: z.string() }), response: DONE };
  const onSave = { ...onItem, body: z.strictObject({ version }).nullish() };

  async function decide(
    owner: string,
    verb: string,
    work: (files: Files) => Promise<{ title: string }>,
  ): Promise<Outcome> {
    const [, undo] = await historyOf(wiki, owner).track(work, ({ title }) => `${verb} ${title}`);
    return done(undo);
  }

  admin.get(
    '/memory',
    { schema: { summary: 'Folders and unseen saves', response: { 200: memorySchema } } },
    async () => {
      const [owners, names] = [await wiki.owners(), await memories.owners.names()];
      const saves: SaveView[] = [];
      for (const owner of owners) {
        const ownerName = names.get(owner) ?? owner;
        saves.push(...(await review.unseen(owner)).map((save) => ({ ...save, owner, ownerName })));
      }
      const counts = owners.map(async (owner) => ({ owner, count: await review.countProposals(owner) }));
      return {
        proposals: await Promise.all(counts),
        root: wiki.root,
        owners: [...names.keys()],
        names: Object.fromEntries(names),
        saves: saves.sort((a, b) => b.atMs - a.atMs),
      };
    },
  );

  admin.post(
    '/memory/:owner/saves/:id/keep',
    { schema: { ...onSave, summary: 'Mark a save as seen' } },
    ({ params, body }) => review.markSeen(params.owner, params.id, body?.version).then(() => done()),
  );

  admin.post(
    '/memory/:owner/saves/:id/reject',
    { schema: { ...onSave, summary: "Delete a save's page" } },
    ({ params: { owner, id }, body }) =>
      decide(owner, 'Reject the save', (files) => review.rejectSave(owner, id, files, body?.version)),
  );

  admin.get(
    '/memory/:owner/proposals',
    {
      schema: {
        summary: 'Facts that wait for a person',
        params: ownerParams,
        response: { 200: z.array(proposalSchema) },
      },
    },
    ({ params }) => review.proposals(params.owner),
  );

  admin.post(
    '/memory/:owner/proposals/:id/accept',
    {
      schema: {
        ...onItem,
        summary: 'Make a page of a proposal, with any changes',
        body: z.strictObject({ title: z.string(), content: z.string() }).partial().nullish(),
      },
    },
    ({ params: { owner, id }, body }) =>
      decide(owner, 'Accept', (files) => review.accept(owner, id, body ?? {}, files)),
  );

  admin.post(
    '/memory/:owner/proposals/:id/reject',
    { schema: { ...onItem, summary: 'Drop a proposal' } },
    ({ params: { owner, id } }) => decide(owner, 'Reject', (files) => review.reject(owner, id, files)),
  );
}
