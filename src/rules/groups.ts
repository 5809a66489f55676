import type { Document } from 'yaml';
import { z } from 'zod';
import { respell, validate } from '../config/validate.js';
import type { Wording } from '../config/wording.js';

const words = (error: string): z.ZodString => z.string({ error }).trim().min(1, 'must not be blank');

const groupSchema = z.strictObject({
  name: words('must be text'),
  enabled: z.boolean().default(true),
  /** Empty for everyone. */
  profiles: z.array(words('must be the name of a profile')).default([]),
  rules: z.array(words('must be text. Put a rule that holds ": " in quotes')).default([]),
});

export const groupsSchema = z
  .array(groupSchema)
  .superRefine((groups, context) => {
    groups.forEach(({ name }, at) => {
      if (placeOf(groups, name) === at) return;
      context.addIssue({ code: 'custom', path: [at, 'name'], message: 'an earlier group has this name' });
    });
  })
  .default([]);

const fileSchema = z.strictObject({ groups: groupsSchema }, 'it must hold "groups:", a list of groups');

export type RuleGroup = z.output<typeof groupSchema>;

const same = (a: string, b: string): boolean => a.trim().toLowerCase() === b.trim().toLowerCase();

/** -1 if there is no such group, in any letter case. */
export function placeOf(groups: readonly { name: string }[], name: string): number {
  return groups.findIndex((group) => same(group.name, name));
}

/** Throws a ConfigError that names each fault. */
export function groupsIn(document: Document, file: string): RuleGroup[] {
  const values = respell(fileSchema, document.toJS() || {});
  return validate(fileSchema, values, (path) => [file, path].filter(Boolean).join(': ')).groups;
}

/** What the system prompt gains under the profile of this name; '' if no rule applies. */
export function rulesText(groups: readonly RuleGroup[], profile: string, wording: Wording): string {
  const rules = groups
    .filter(
      ({ enabled, profiles }) => enabled && (profiles.length === 0 || profiles.some((name) => same(name, profile))),
    )
    .flatMap((group) => group.rules);
  const lines = [...new Set(rules)].map((rule) => `- ${rule.replaceAll('\n', '\n  ')}`);
  return lines.length === 0 ? '' : [wording.rules, ...lines].join('\n').toWellFormed();
}
