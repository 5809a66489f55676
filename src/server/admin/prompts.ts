import { stringify } from 'yaml';
import { z } from 'zod';
import type { Services } from '../../chat/services.js';
import { profileSchema } from '../../config/profile.js';
import { type PromptSettings, wordingFor } from '../../config/wording.js';
import { sum } from '../../support/numbers.js';
import { counterFor } from '../../tokens/counter.js';
import type { Admin } from './scope.js';

const promptsSchema = z.strictObject({
  style: z.enum(['auto', 'full', 'lite']),
  text: profileSchema.shape.prompts.unwrap().shape.text.unwrap(),
});

const estimateSchema = z.object({
  texts: z.array(z.object({ name: z.string(), text: z.string(), tokens: z.number() })),
  tokens: z.number().describe('All texts together, on a large window.'),
  tokensWhenSmall: z.number().describe('The same on a small window, where `auto` means `lite`.'),
  yaml: z.string().describe('The lines for the config file.'),
});

export type PromptsView = z.output<typeof promptsSchema>;
export type EstimateView = z.output<typeof estimateSchema>;

function textsOf(prompts: PromptSettings, window: number | undefined): EstimateView['texts'] {
  const counter = counterFor('');
  return Object.entries(wordingFor(prompts, window)).map(([name, text]) => ({
    name,
    text,
    tokens: counter.text(text),
  }));
}

export function registerPrompts(admin: Admin, { profiles }: Services): void {
  admin.get(
    '/prompts',
    {
      schema: { summary: 'The prompt profile of each profile', response: { 200: z.record(z.string(), promptsSchema) } },
    },
    async () => Object.fromEntries(profiles.names.map((name) => [name, profiles.require(name, name).prompts])),
  );

  admin.post(
    '/prompts/estimate',
    {
      schema: {
        summary: "A prompt profile's texts and their cost",
        body: promptsSchema,
        response: { 200: estimateSchema },
      },
    },
    async ({ body }) => {
      const texts = textsOf(body, undefined);
      const prompts = Object.keys(body.text).length > 0 ? body : { style: body.style };
      return {
        texts,
        tokens: sum(texts, ({ tokens }) => tokens),
        tokensWhenSmall: sum(textsOf(body, 0), ({ tokens }) => tokens),
        yaml: stringify({ prompts }, { lineWidth: 0 }),
      };
    },
  );
}
