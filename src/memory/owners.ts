import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { decode, replaceFile } from '../config/files.js';
import { ownerName, tenantFolderOf } from './names.js';
import { asTitle } from './page.js';
import type { Wiki } from './wiki.js';

const RECENT_OWNERS = 100;

/** `owner` is the folder that it was written in, so that a copy of that folder does not take its name. */
const recordSchema = z.object({ owner: z.string(), name: z.string() });

/** Node reads a header as Latin-1, and clients send UTF-8. */
function asSent(text: string): string {
  return text.replace(/[\x80-\xff]+/g, (bytes) => {
    try {
      return decode(Buffer.from(bytes, 'latin1'));
    } catch {
      return bytes;
    }
  });
}

/** In the form of a plain folder's name. What cannot be seen is left out, so that it sets no two names apart. */
function nameFor(tenant: string, user = ''): string {
  return (user ? [tenant, asSent(user)] : [tenant]).map((part) => asTitle(part).replace(/\p{C}/gu, '')).join('+');
}

/**
 * Whose each folder is. A name that is unsafe for a file is hashed in the folder's name, so it is learned
 * from the config or from a chat, and then kept in the folder.
 */
export class Owners {
  readonly #wiki: Wiki;
  readonly #configured: ReadonlyMap<string, string>;
  readonly #recent = new LRUCache<string, { readonly name: string; isKept: boolean }>({ max: RECENT_OWNERS });

  constructor(wiki: Wiki, keys: readonly { readonly name: string }[]) {
    const tenants = keys.length > 0 ? keys.map(({ name }) => name) : ['anonymous'];
    this.#wiki = wiki;
    this.#configured = new Map(tenants.map((tenant) => [ownerName(tenant), nameFor(tenant)]));
  }

  /** Notes whom a chat came from, and gives the name of their folder. */
  note(tenant: string, user: string): string {
    const owner = ownerName(tenant, user);
    if (!this.#recent.get(owner)) {
      const name = nameFor(tenant, user);
      this.#recent.set(owner, { name, isKept: name === owner });
    }
    return owner;
  }

  /** Writes a noted name into its folder, once that exists. */
  async keep(owner: string): Promise<void> {
    const noted = this.#recent.peek(owner);
    if (!noted || noted.isKept || !existsSync(this.#wiki.pathOf(owner))) return;
    noted.isKept = true;
    // A read-only folder still serves its pages.
    await replaceFile(this.#fileOf(owner), JSON.stringify({ owner, name: noted.name })).catch(() => undefined);
  }

  /** The folders that exist and then those that a client would get, each with a name for people that no other has. */
  async names(): Promise<Map<string, string>> {
    const owners = [...(await this.#wiki.owners()), ...this.#configured.keys(), ...[...this.#recent.keys()].sort()];
    const bearers = new Map<string, number>();
    const names = new Map<string, string>();
    for (const owner of new Set(owners)) {
      const name = await this.#nameOf(owner);
      names.set(owner, name);
      bearers.set(name, (bearers.get(name) ?? 0) + 1);
    }
    for (const [owner, name] of names) {
      if (name !== owner && bearers.get(name) !== 1) names.set(owner, `${name} (${owner})`);
    }
    return names;
  }

  async #nameOf(owner: string): Promise<string> {
    if (!owner.includes('~')) return owner;
    const tenant = tenantFolderOf(owner);
    const known = this.#recent.peek(owner)?.name ?? (await this.#keptName(owner));
    return known ?? (this.#configured.get(tenant) ?? tenant) + owner.slice(tenant.length);
  }

  async #keptName(owner: string): Promise<string | undefined> {
    try {
      const record = recordSchema.parse(JSON.parse(await readFile(this.#fileOf(owner), 'utf8')));
      return record.owner === owner ? record.name : undefined;
    } catch {
      return undefined;
    }
  }

  #fileOf(owner: string): string {
    return this.#wiki.pathOf(owner, '.pleat', 'owner.json');
  }
}
