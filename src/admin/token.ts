import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Settings } from '../config/schema.js';
import { decode, encode } from '../session/encoding.js';
import type { Store } from '../store/store.js';

const FOLDER = 'admin';
const NAME = 'token';
const tokenSchema = z.string().min(1);

/** From the config, else the stored one, which is made on first use. Throws a StoreError if the store is down. */
export async function adminToken(settings: Pick<Settings, 'adminToken'>, store: Store): Promise<string> {
  if (settings.adminToken !== null) return settings.adminToken;
  const [text] = await store.read(FOLDER, [NAME]);
  const stored = decode(tokenSchema, text);
  if (stored !== undefined) return stored;
  const token = randomBytes(24).toString('base64url');
  const options = { guard: { name: NAME, expected: text }, lasting: true };
  // If another replica was first, its token stands.
  return (await store.write(FOLDER, { [NAME]: encode(token) }, options)) ? token : adminToken(settings, store);
}

/** A browser sends no fragment to any server, so the token stays out of logs. */
export function inspectorLink(origin: string, token: string): string {
  return `${origin}/ui#token=${encodeURIComponent(token)}`;
}
