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

export const plain = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');

const FLAGS = new Map<string, boolean>([
  ...['true', 'yes', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'off', '0'].map((word) => [word, false] as const),
]);

/** What is no yes or no stays text, so that the schema can name it. */
export const flagOf = (text: string): unknown => FLAGS.get(text.trim().toLowerCase()) ?? text;

/** What is no number stays text, likewise. */
export const numberOf = (text: string): unknown => (Number.isNaN(Number(text)) ? text : Number(text));

function fromText(schema: z.core.$ZodType, text: string): unknown {
  if (schema instanceof z.ZodString) return text;
  if (text.trim() === '') return undefined;
  if (schema instanceof z.ZodBoolean) return flagOf(text);
  if (schema instanceof z.ZodNumber) return numberOf(text);
  return schema instanceof z.ZodArray ? [text] : text;
}

/** The keys that a schema knows by name, each with the schema of its value. */
function shapeOf(schema: z.ZodObject | z.ZodRecord): Record<string, z.core.$ZodType> {
  if (schema instanceof z.ZodObject) return schema.shape;
  const names = schema.keyType instanceof z.ZodEnum ? schema.keyType.options : [];
  return Object.fromEntries(names.map((name) => [name, schema.valueType]));
}

/**
 * Reads settings as people write them: keys as the schema spells them (`Context_Window` is `contextWindow`),
 * quoted numbers, `yes` and `no`, one item for a list, and sections left empty.
 */
export function respell(schema: z.core.$ZodType, value: unknown): unknown {
  if (schema instanceof z.ZodNullable && value === null) return null;
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodNullable) {
    return respell(schema.unwrap(), value);
  }
  if (typeof value === 'string') return fromText(schema, value);
  if (schema instanceof z.ZodArray && Array.isArray(value)) return value.map((item) => respell(schema.element, item));
  if (!((schema instanceof z.ZodObject || schema instanceof z.ZodRecord) && isTree(value))) return value ?? undefined;
  const shape = Object.entries(shapeOf(schema));
  const entries = new Map<string, unknown>();
  for (const [written, item] of Object.entries(value)) {
    const [key, inner] = shape.find(([known]) => plain(known) === plain(written)) ?? [written];
    if (entries.has(key)) throw new ConfigError(`${key} is set twice, once as ${written}`);
    const isSection = schema instanceof z.ZodRecord && schema.valueType instanceof z.ZodObject;
    entries.set(key, inner ? respell(inner, item) : isSection ? respell(schema.valueType, item ?? {}) : item);
  }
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
