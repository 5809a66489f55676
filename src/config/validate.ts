import { z } from 'zod';

/** A setting that stops the start. Its message says which, and what is allowed. */
export class ConfigError extends Error {}

export type Tree = Record<string, unknown>;

export function isTree(value: unknown): value is Tree {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `over` laid on `under`. Lists are replaced whole. */
export function merge(under: Tree, over: Tree): Tree {
  const merged = { ...under };
  for (const [key, value] of Object.entries(over)) {
    const below = merged[key];
    if (value !== undefined) merged[key] = isTree(below) && isTree(value) ? merge(below, value) : value;
  }
  return merged;
}

const plain = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');

/** Spells keys as the schema does (`Context_Window` is `contextWindow`), and drops sections left empty. */
export function respell(schema: z.core.$ZodType, value: unknown): unknown {
  if (schema instanceof z.ZodNullable && value === null) return null;
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodNullable) {
    return respell(schema.unwrap(), value);
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) return value.map((item) => respell(schema.element, item));
  if (!(schema instanceof z.ZodObject && isTree(value))) return value ?? undefined;
  const entries = Object.entries(value).map(([written, item]) => {
    const key = Object.keys(schema.shape).find((known) => plain(known) === plain(written));
    return key ? [key, respell(schema.shape[key], item)] : [written, item];
  });
  return Object.fromEntries(entries);
}

function unknownKeys(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'unrecognized_keys' || !(issue.inst instanceof z.ZodObject)) return undefined;
  return `there is no setting ${issue.keys.join(' or ')}. Allowed here: ${Object.keys(issue.inst.shape).join(', ')}`;
}

/** Parses, or throws a ConfigError with a line for each fault, led by `nameOf` its dotted path. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, nameOf: (path: string) => string): T {
  const result = schema.safeParse(value, { error: unknownKeys });
  if (result.success) return result.data;
  const lines = result.error.issues.map((issue) => `${nameOf(z.core.toDotPath(issue.path))}: ${issue.message}`);
  throw new ConfigError(lines.join('\n'));
}
