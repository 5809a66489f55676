import { z } from 'zod';
import type { Services } from '../../pipeline/services.js';
import type { Admin } from './scope.js';

const KEPT_REQUESTS = 200;
/** A client chooses the model's name, and may choose a long one. */
const NAME_CHARACTERS = 200;

const statusSchema = z.object({
  profiles: z.array(z.string()),
  defaultProfile: z.string(),
  storesTranscripts: z.boolean(),
  needsKey: z.boolean().describe("Whether clients must send one of Pleat's keys."),
  usesMemory: z.boolean().describe('Whether any profile has memory on.'),
});

const activitySchema = z.object({
  id: z.int(),
  at: z.number(),
  status: z.int(),
  plan: z
    .object({
      session: z.object({ key: z.string(), id: z.string() }).nullable(),
      model: z.string(),
      policy: z.string(),
      mode: z.string(),
      window: z.number().nullable(),
      tokensIn: z.number(),
      tokensSent: z.number(),
      folded: z.boolean(),
      recalled: z.boolean(),
      warnings: z.array(z.string()),
      addedMs: z.number(),
    })
    .nullable()
    .describe('Null for a request that was refused before it had one.'),
});

export type StatusView = z.output<typeof statusSchema>;
export type ActivityView = z.output<typeof activitySchema>;

export function registerOverview(admin: Admin, { settings, profiles, events }: Services): void {
  let recent: ActivityView[] = [];
  events.on('request', (status, activity) => {
    const plan = activity && {
      ...activity,
      // A copy, since a slice would keep all of its string alive.
      model: Buffer.from(activity.model.slice(0, NAME_CHARACTERS)).toString(),
      warnings: [...activity.warnings],
    };
    recent.unshift({ id: (recent[0]?.id ?? 0) + 1, at: Date.now(), status, plan: plan ?? null });
    recent.splice(KEPT_REQUESTS);
  });
  events.on('sessionDeleted', (key) => {
    recent = recent.filter(({ plan }) => plan?.session?.key !== key);
  });

  admin.get('/status', { schema: { summary: 'How Pleat is set up', response: { 200: statusSchema } } }, async () => ({
    profiles: profiles.names,
    defaultProfile: profiles.default.name,
    storesTranscripts: settings.store.transcripts,
    needsKey: settings.keys.length > 0,
    usesMemory: profiles.names.some((name) => profiles.find(name)?.memory.enabled),
  }));

  const summary = "This process's latest chat requests, newest first, without their text";
  admin.get('/activity', { schema: { summary, response: { 200: z.array(activitySchema) } } }, async () => recent);
}
