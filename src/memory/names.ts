import { hash } from 'node:crypto';
import { Refusal } from '../support/api-error.js';
import { normalised } from '../support/text.js';

/** Windows keeps these for devices, whatever follows the dot. */
const DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;
const PLAIN = /^\w([\w.@-]{0,62}[\w-])?$/;
/** At four bytes each, these leave room in a name of 255 bytes. */
const NAME_LETTERS = 60;

/** In one letter case, so that it stays distinct on any file system. */
export function hexHash(text: string): string {
  return hash('sha256', text, 'hex').slice(0, 24);
}

/** Two names never get the same result: only the hashed form holds a "~". */
function segment(name: string, isPlain: boolean): string {
  if (isPlain && !DEVICE.test(name)) return name;
  return `${name.replace(/\W+/g, '_').slice(0, 24)}~${hexHash(name)}`;
}

/** The name of the folder of a tenant, or of one user under that tenant's key. */
export function ownerName(tenant: string, user?: string): string {
  const base = segment(tenant, PLAIN.test(tenant));
  // On macOS and Windows, "Ann" would open the folder of "ann".
  return user ? `${base}+${segment(user, PLAIN.test(user) && user === user.toLowerCase())}` : base;
}

/** The folder of the key that an owner's chats come with. No segment holds a "+". */
export function tenantFolderOf(owner: string): string {
  return owner.replace(/\+.*/, '');
}

export function isOwner(name: string): boolean {
  return /^\w[\w.@~+-]{0,200}$/.test(name);
}

export function checkOwner(name: string): void {
  if (!isOwner(name)) throw new Refusal('invalid', 'That is not the name of a memory folder.');
}

/** One visible file directly in the folder, whatever the title holds. Later attempts are numbered. */
export function fileNameFor(title: string, attempt: number): string {
  const words = title
    .normalize('NFC')
    .replace(/[^\p{L}\p{N}\p{M}'&,()_-]+/gu, ' ')
    .trim();
  const stem = [...words].slice(0, NAME_LETTERS).join('').trim() || 'Note';
  return `${DEVICE.test(stem) ? `${stem} note` : stem}${attempt > 1 ? ` ${attempt}` : ''}.md`;
}

/** A name or a fact, blind to letter case, spacing and closing punctuation. */
export function keyOf(text: string): string {
  return normalised(text).replace(/[.!。]$/, '');
}
