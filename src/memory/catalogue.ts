import type { Range } from '../messages/range.js';
import { passagesOf } from '../search/passages.js';
import { type Term, termsOf } from '../search/terms.js';
import { WordIndex } from '../search/word-index.js';
import { sum } from '../support/numbers.js';
import { fileNameFor, keyOf } from './names.js';
import { asTitle, fileNameOf, type Page } from './page.js';

/** A range of a page's body. */
export interface Part extends Range {
  readonly page: Page;
}

/** The pages of one folder, ready to be searched. Immutable. */
export interface Catalogue {
  readonly pages: ReadonlyMap<string, Page>;
  readonly words: WordIndex;
  /** One for each document of `words`; undefined where its page has since changed or gone. */
  readonly parts: readonly (Part | undefined)[];
  readonly bytes: number;
}

export const NO_PAGES: Catalogue = { pages: new Map(), words: new WordIndex(), parts: [], bytes: 0 };

/** With more dead documents than this share, the index is built afresh. */
const MOST_DEAD = 0.1;
const PAGE_BYTES = 800;
const PART_BYTES = 64;

/** What a page is called. Every part of it is found by these words too. */
export function headingOf({ path, title, aliases, tags }: Page): string {
  // A saved page's file is named after its title, whose words must not count twice.
  const name = keyOf(path).endsWith(keyOf(fileNameFor(title, 1))) ? '' : fileNameOf(path);
  return [title, name, asTitle(aliases.join(' ')), asTitle(tags.join(' '))].filter(Boolean).join(' ');
}

export function textOf({ page, from, to }: Part): string {
  return `${headingOf(page)}\n${page.body.slice(from, to)}`;
}

/** The catalogue of `pages`. Only those that `old` does not hold are read. */
export async function updated(old: Catalogue, pages: ReadonlyMap<string, Page>): Promise<Catalogue> {
  const added = [...pages.values()].filter((page) => old.pages.get(page.path) !== page);
  if (added.length === 0 && pages.size === old.pages.size) return old;
  const gone = new Set([...old.pages.values()].filter((page) => pages.get(page.path) !== page));
  const parts = old.parts.map((part) => (part && !gone.has(part.page) ? part : undefined));
  if (sum(parts, (part) => Number(!part)) > MOST_DEAD * parts.length) return updated(NO_PAGES, pages);

  // Of equal matches the later document wins, which should be the newer page.
  added.sort((a, b) => a.modifiedMs - b.modifiedMs);
  function* documents(): Generator<Term[]> {
    for (const page of added) {
      for (const range of page.body === '' ? [{ from: 0, to: 0 }] : passagesOf(page.body)) {
        const part = { page, ...range };
        parts.push(part);
        yield termsOf(textOf(part));
      }
    }
  }
  const words = await old.words.with(documents());
  const bytes =
    words.bytes + PART_BYTES * parts.length + sum(pages.values(), ({ text }) => 2 * text.length + PAGE_BYTES);
  return { pages, words, parts, bytes };
}
