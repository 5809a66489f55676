import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { FileHistory } from '../../admin/file-history.js';
import { outcomeSchema } from '../../admin/views.js';
import { wordingFor } from '../../config/wording.js';
import type { Services } from '../../pipeline/services.js';
import type { RuleEdit } from '../../rules/edits.js';
import { rulesText } from '../../rules/groups.js';
import { RULES_OFF, type RulesState, versionOfRule } from '../../rules/rules.js';
import { Refusal } from '../../support/api-error.js';
import { counterFor } from '../../tokens/counter.js';
import { type Admin, CHANGES, DONE, done, version } from './scope.js';

const words = z.string().regex(/\S/, 'must not be blank');
const group = words.max(200);
const text = words.max(20_000);
const index = z.int().min(0);
const names = z.array(group);

const editSchema = z.discriminatedUnion('action', [
  z.strictObject({ action: z.literal('addGroup'), group }),
  z.strictObject({ action: z.literal('switchGroup'), group, enabled: z.boolean() }),
  z.strictObject({ action: z.literal('setProfiles'), group, profiles: names }),
  z.strictObject({ action: z.literal('deleteGroup'), group }),
  z.strictObject({ action: z.literal('addRule'), group, text }),
  z.strictObject({ action: z.literal('editRule'), group, index, text }),
  z.strictObject({ action: z.literal('moveRule'), group, index, to: group, position: index.optional() }),
  z.strictObject({ action: z.literal('deleteRule'), group, index }),
]) satisfies z.ZodType<RuleEdit>;

const rulesSchema = z.object({
  file: z.string().nullable().describe('Null when rules are off.'),
  fault: z.string().nullable().describe('What is wrong with the file. The groups are then the last good ones.'),
  version: z.string(),
  groups: z.array(
    z.object({
      name: z.string(),
      enabled: z.boolean(),
      profiles: z.array(z.string()).describe('Empty for everyone.'),
      rules: z.array(z.object({ text: z.string(), version: z.string(), tokens: z.number() })),
    }),
  ),
  costs: z.array(z.object({ profile: z.string(), tokens: z.number() })).describe('What each request gains.'),
});

export type RulesView = z.output<typeof rulesSchema>;
export type RuleChange = z.output<typeof editSchema>;

const TITLES: Record<RuleEdit['action'], string> = {
  addGroup: 'Add the group',
  switchGroup: 'Switch the group',
  setProfiles: 'Choose profiles for',
  deleteGroup: 'Delete the group',
  addRule: 'Add a rule to',
  editRule: 'Edit a rule in',
  moveRule: 'Move a rule from',
  deleteRule: 'Delete a rule from',
};

function historyOf({ settings: { rulesFile } }: Services): FileHistory {
  if (!rulesFile) throw new Refusal('conflict', RULES_OFF);
  return new FileHistory(dirname(rulesFile), `undo-${basename(rulesFile)}`, '/rules/changes');
}

function viewOf({ profiles }: Services, state: RulesState): RulesView {
  const counter = counterFor('');
  const costOf = (name: string): number => {
    const { prompts } = profiles.find(name) ?? profiles.default;
    return counter.text(rulesText(state.groups, name, wordingFor(prompts, undefined)));
  };
  return {
    ...state,
    groups: state.groups.map(({ rules, ...rest }) => ({
      ...rest,
      rules: rules.map((rule) => ({ text: rule, version: versionOfRule(rule), tokens: counter.text(rule) })),
    })),
    costs: profiles.names.map((profile) => ({ profile, tokens: costOf(profile) })),
  };
}

export function registerRules(admin: Admin, services: Services): void {
  const response = { 200: rulesSchema };

  admin.get('/rules', { schema: { summary: 'The rules, with their cost', response } }, async () =>
    viewOf(services, await services.rules.read()),
  );

  admin.post(
    '/rules',
    {
      schema: {
        summary: 'Change the rules file',
        description:
          "`version` is the file's, or that of the rule to change, which is then found wherever it stands in its group.",
        body: z.strictObject({ edit: editSchema, version }),
        response: { 200: rulesSchema.extend(outcomeSchema.shape) },
      },
    },
    async ({ body: { edit, version } }) => {
      const [state, undo] = await historyOf(services).track(
        (files) => services.rules.edit(edit, version, files),
        () => `${TITLES[edit.action]} ${edit.group}`,
      );
      return { ...viewOf(services, state), ...done(undo) };
    },
  );

  admin.get('/rules/changes', { schema: { summary: 'The latest changes to the rules', response: CHANGES } }, async () =>
    historyOf(services).list(),
  );

  admin.post(
    '/rules/changes/:id/undo',
    { schema: { summary: 'Take a change back', params: z.object({ id: z.string() }), response: DONE } },
    async ({ params }) => historyOf(services).undo(params.id),
  );

  admin.post(
    '/count',
    {
      schema: {
        summary: "Estimate a text's tokens",
        body: z.strictObject({ text: z.string().max(100_000) }),
        response: { 200: z.object({ tokens: z.number() }) },
      },
    },
    async ({ body }) => ({ tokens: counterFor('').text(body.text) }),
  );
}
