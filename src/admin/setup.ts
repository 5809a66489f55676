import { isDeepStrictEqual } from 'node:util';
import { type Document, stringify } from 'yaml';
import { z } from 'zod';
import { REFERENCE } from '../config/load.js';
import { profileSchema } from '../config/profile.js';
import { type Settings, serverSchema } from '../config/schema.js';
import { ConfigError, isTree, respell, type Tree, validate } from '../config/validate.js';
import { documentOf } from '../config/yaml.js';
import { looksSecret } from '../memory/secrets.js';
import { putGroup } from '../rules/edits.js';
import { groupsIn, groupsSchema, placeOf, type RuleGroup } from '../rules/groups.js';

const { mode, modelProfiles, profiles } = serverSchema.shape;
/** Only what shapes a prompt. Addresses, folders and keys cannot be part of a setup. */
const sharedSchema = z.strictObject({ ...profileSchema.shape, mode, modelProfiles, profiles });
const fileSchema = z.strictObject({
  pleatSetup: z.literal(1, 'must be 1, as in a file from "pleat setup export"'),
  settings: sharedSchema.prefault({}),
  rules: groupsSchema,
});

/** What a user can take to another machine. */
export interface Setup {
  /** Only those that it sets. */
  readonly settings: Tree;
  readonly rules: readonly RuleGroup[];
}

/** The path of the first text, at any depth, that `test` takes. */
function findText(
  value: unknown,
  test: (text: string, key: string) => boolean,
  path: string[] = [],
): string | undefined {
  if (typeof value === 'string') return test(value, path.at(-1) ?? '') ? path.join('.') : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  return Object.entries(value)
    .map(([key, inner]) => findText(inner, test, [...path, key]))
    .find(Boolean);
}

function changesFrom(defaults: Tree, values: Tree): Tree {
  const changed = Object.entries(values).filter(([key, value]) => !isDeepStrictEqual(value, defaults[key]));
  return Object.fromEntries(
    changed.map(([key, value]) => {
      const usual = defaults[key];
      return [key, isTree(usual) && isTree(value) ? changesFrom(usual, value) : value];
    }),
  );
}

/** The text of a setup file, with the settings that differ from the defaults. */
export function formatSetup(all: Settings, rules: readonly RuleGroup[]): string {
  const shared = Object.fromEntries(Object.entries(all).filter(([key]) => Object.hasOwn(sharedSchema.shape, key)));
  const setup = { pleatSetup: 1, settings: changesFrom(sharedSchema.parse({}), shared), rules };
  const known = [all.upstreamKey, all.adminToken, ...[...all.keys, ...all.upstreams].map(({ key }) => key)];
  const secret = findText(setup, (text, key) => looksSecret(`${key}: ${text}`) || known.some((own) => isIn(own, text)));
  if (secret) throw new ConfigError(`${secret} looks as if it holds a key or password, so nothing was exported`);
  return stringify(setup, { lineWidth: 0, aliasDuplicateObjects: false });
}

/** Local servers take any word for a key, such as "ollama", and that is no secret. */
function isIn(key: string | null, text: string): boolean {
  return key !== null && !/^[a-z-]{0,12}$/i.test(key) && text.includes(key);
}

/** Throws a ConfigError that names each fault. */
export function parseSetup(text: string, file: string, warn?: (warning: string) => void): Setup {
  const values = respell(fileSchema, documentOf(text, file, 'core', warn).toJS() ?? {});
  const { rules } = validate(fileSchema, values, (path) => [file, path].filter(Boolean).join(': '));
  const settings = isTree(values) && isTree(values.settings) ? values.settings : {};
  // In the config it would be filled in, and could carry a key of this machine into a prompt.
  const reference = findText(settings, (value) => REFERENCE.test(value));
  if (reference) throw new ConfigError(`${file}: settings.${reference}: a setup may not refer to a variable`);
  return { settings, rules };
}

/** Puts the groups into a rules document, and names those that were different there. */
export function putRules(document: Document, file: string, groups: readonly RuleGroup[]): string[] {
  const before = groupsIn(document, file);
  const replaced: string[] = [];
  for (const group of groups) {
    const old = before[placeOf(before, group.name)];
    if (isDeepStrictEqual(old, group)) continue;
    if (old) replaced.push(`the rule group "${old.name}"`);
    putGroup(document, before, group);
  }
  return replaced;
}
