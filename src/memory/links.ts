import { keyOf } from './names.js';
import { EXTENSION, linksIn, type Page } from './page.js';

export interface Graph {
  readonly pages: readonly { readonly path: string; readonly title: string }[];
  /** Between paths. */
  readonly links: readonly { readonly from: string; readonly to: string }[];
  /** `target` is as the page wrote it. */
  readonly broken: readonly { readonly from: string; readonly target: string }[];
}

/** Editors link to attachments in the same way. */
const ATTACHMENT = /\.(png|jpe?g|gif|svg|webp|pdf|mp[34])$/i;

const nameOf = (text: string): string => keyOf(text.replace(EXTENSION, '').replaceAll('-', ' '));

/** A link finds a page by its path, else its file's name, its title or an alias. */
export function graphOf(pages: readonly Page[]): Graph {
  const paths = new Map<string, string>();
  const weakestFirst: ((page: Page) => readonly string[])[] = [
    ({ aliases }) => aliases,
    ({ title }) => [title],
    ({ path }) => [path.replace(/.*\//, '')],
    ({ path }) => [path],
  ];
  for (const namesOf of weakestFirst) {
    for (const page of pages) for (const name of namesOf(page)) paths.set(nameOf(name), page.path);
  }
  const links: Graph['links'][number][] = [];
  const broken: Graph['broken'][number][] = [];
  for (const page of pages) {
    const reached = new Set([page.path]);
    for (const target of linksIn(page)) {
      const to = paths.get(nameOf(target));
      if (to === undefined && !ATTACHMENT.test(target)) broken.push({ from: page.path, target });
      if (to === undefined || reached.has(to)) continue;
      reached.add(to);
      links.push({ from: page.path, to });
    }
  }
  return { pages: pages.map(({ path, title }) => ({ path, title })), links, broken };
}
