import { hash } from 'node:crypto';

export const HASH_LENGTH = 22;

/** 132 bits of SHA-256, safe in a key, a header or a path. */
export function shortHash(data: string | Buffer): string {
  return hash('sha256', data, 'base64url').slice(0, HASH_LENGTH);
}
