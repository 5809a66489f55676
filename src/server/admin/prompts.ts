import { z } from 'zod';
import { profileSchema } from '../../config/profile.js';
import {
  completed,
  configFileOf,
  type PromptSection,
  promptSections,
  promptsYaml,
  savePrompts,
} from '../../config/prompts.js';
import { ConfigError } from '../../config/validate.js';
import { type PromptSettings, wordingFor } from '../../config/wording.js';
import type { Services } from '../../pipeline/services.js';
import { ApiError, requireVersion } from '../../support/api-error.js';
import { shortHash } from '../../support/hash.js';
import { sum } from '../../support/numbers.js';
import { Serial } from '../../support/serial.js';
import { counterFor } from '../../tokens/counter.js';
import { type Admin, DONE, done, version } from './scope.js';

const promptsSchema = z.strictObject({
  style: z.enum(['auto', 'full', 'lite']),
  text: profileSchema.shape.prompts.unwrap().shape.text.unwrap(),
});

const profile = z.string().nullable().describe('Null for the top level of the config, which all modes share.');
const wishSchema = promptsSchema.extend({ profile: profile.default(null) });

const saveSchema = wishSchema.extend({ version });

const sectionsSchema = z.object({
  file: z.string().nullable().describe('Where a change is written. Null if this Pleat reads no config file.'),
  sections: z.array(
    z.object({
      profile,
      version: z.string(),
      prompts: promptsSchema.describe('In force.'),
      inherited: promptsSchema.describe('What holds where the section says nothing.'),
    }),
  ),
});

const estimateSchema = z.object({
  texts: z.array(z.object({ name: z.string(), text: z.string(), tokens: z.number() })),
  tokens: z.number().describe('All texts together, on a large window.'),
  tokensWhenSmall: z.number().describe('The same on a small window, where `auto` means `lite`.'),
  yaml: z.string().describe('The lines for the config file.'),
});

export type PromptsView = z.output<typeof sectionsSchema>;
export type EstimateView = z.output<typeof estimateSchema>;

function textsOf(prompts: PromptSettings, window: number | undefined): EstimateView['texts'] {
  const counter = counterFor('');
  return Object.entries(wordingFor(prompts, window)).map(([name, text]) => ({
    name,
    text,
    tokens: counter.text(text),
  }));
}

function sectionOf(services: Services, name: string | null): PromptSection {
  const sections = promptSections(services);
  const section = sections.find(({ profile }) => profile?.toLowerCase() === name?.toLowerCase());
  if (section) return section;
  const allowed = sections.map(({ profile }) => profile ?? 'null for all modes').join(', ');
  throw new ApiError(400, 'unknown_profile', `The config has no profile "${name}". Allowed: ${allowed}.`);
}

function versionOf({ prompts: { style, text } }: PromptSection): string {
  return shortHash(JSON.stringify([style, Object.entries(text).sort()]));
}

async function save(services: Services, { profile, version, ...wanted }: z.output<typeof saveSchema>): Promise<void> {
  // Without a version, only what differs from the wording that this process knows is written.
  if (version !== undefined) services.wording.refresh();
  const section = sectionOf(services, profile);
  requireVersion(version, 'The wording', { version: versionOf(section), text: promptsYaml(section, section.prompts) });
  await savePrompts(services, section, wanted).catch((error: unknown) => {
    if (!(error instanceof ConfigError)) throw error;
    const advice = 'To use this wording, put these lines in the config and start Pleat again:';
    const message = `Nothing changed. ${error.message}. ${advice}\n\n${promptsYaml(section, wanted)}`;
    throw new ApiError(409, 'config_not_written', message);
  });
}

export function registerPrompts(admin: Admin, services: Services): void {
  const saves = new Serial();

  admin.get(
    '/prompts',
    { schema: { summary: 'The wording in force', response: { 200: sectionsSchema } } },
    async () => {
      services.wording.refresh();
      const sections = promptSections(services).map((section) => ({ ...section, version: versionOf(section) }));
      return { file: configFileOf(services) ?? null, sections };
    },
  );

  admin.put(
    '/prompts',
    {
      schema: {
        summary: 'Write wording into the config file, and use it from now on',
        body: saveSchema,
        response: DONE,
      },
    },
    ({ body }) => saves.run('', () => save(services, body)).then(() => done()),
  );

  admin.post(
    '/prompts/estimate',
    { schema: { summary: "A wording's texts and their cost", body: wishSchema, response: { 200: estimateSchema } } },
    async ({ body }) => {
      const section = sectionOf(services, body.profile);
      const prompts = completed(section, body);
      const texts = textsOf(prompts, undefined);
      return {
        texts,
        tokens: sum(texts, ({ tokens }) => tokens),
        tokensWhenSmall: sum(textsOf(prompts, 0), ({ tokens }) => tokens),
        yaml: promptsYaml(section, body),
      };
    },
  );
}
