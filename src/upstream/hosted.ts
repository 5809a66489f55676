import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { windowSchema } from '../config/schema.js';
import { matchesPattern } from '../support/pattern.js';

const FILE = new URL('../../config/models.yaml', import.meta.url);
const WINDOWS = Object.entries(z.record(z.string(), windowSchema).parse(parse(readFileSync(FILE, 'utf8'))));

/** The window of a hosted model, by its name less any `vendor/` before it. */
export function hostedWindow(model: string): number | undefined {
  const name = model.slice(model.lastIndexOf('/') + 1);
  return WINDOWS.find(([pattern]) => matchesPattern(pattern, name))?.[1];
}
