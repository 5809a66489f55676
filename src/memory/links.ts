import { posix } from 'node:path';
import { MARKDOWN_LINK, targetOf, WIKI_LINK } from './link-syntax.js';
import { keyOf } from './names.js';
import { EXTENSION, type Page } from './page.js';

export interface Graph {
  readonly pages: readonly { readonly path: string; readonly title: string }[];
  /** Between paths. */
  readonly links: readonly { readonly from: string; readonly to: string }[];
  /** `target` is as the page wrote it. */
  readonly broken: readonly { readonly from: string; readonly target: string }[];
}

/** Where a link leads: a page's path, or null for none. */
export interface Link {
  readonly target: string;
  readonly to: string | null;
}

const CODE = /```.*?```|`[^`\n]*`/gs;

/** Editors link to other kinds of file in the same way, and may keep those anywhere. */
const isAttachment = (target: string): boolean => /\.[a-z][a-z\d]{1,9}$/i.test(target) && !EXTENSION.test(target);

const nameOf = (text: string): string => keyOf(text.replace(EXTENSION, '').replaceAll('-', ' '));

function targetsIn({ body }: Page): Set<string> {
  const matches = (link: RegExp): RegExpExecArray[] => [...body.replace(CODE, '').matchAll(new RegExp(link, 'gm'))];
  return new Set([
    ...matches(WIKI_LINK).flatMap(([, target]) => target?.trim() || []),
    ...matches(MARKDOWN_LINK).flatMap(([, bracketed, bare = '']) => targetOf(bracketed ?? bare) ?? []),
  ]);
}

/** A link finds a page by its path from the top or from its own folder, else by the end of a path, a title or an alias. */
export function linkFinder(pages: readonly Page[]): (page: Page) => Link[] {
  const paths = new Map<string, string>();
  const weakestFirst: ((page: Page) => readonly string[])[] = [
    ({ aliases }) => aliases,
    ({ title }) => [title],
    ({ path }) => path.split('/').map((_, at, parts) => parts.slice(at).join('/')),
    ({ path }) => [`/${path}`],
  ];
  for (const namesOf of weakestFirst) {
    for (const page of pages) for (const name of namesOf(page)) paths.set(nameOf(name), page.path);
  }
  return (page) =>
    [...targetsIn(page)].map((target) => {
      const [fromTop, fromHere] = [posix.join('/', target), posix.join('/', page.path, '..', target)];
      // A link that names a file is relative, as in any Markdown.
      const names = EXTENSION.test(target) ? [fromHere, fromTop, target] : [fromTop, fromHere, target];
      return { target, to: names.map((name) => paths.get(nameOf(name))).find(Boolean) ?? null };
    });
}

export function graphOf(pages: readonly Page[]): Graph {
  const linksOf = linkFinder(pages);
  const links: Graph['links'][number][] = [];
  const broken: Graph['broken'][number][] = [];
  for (const page of pages) {
    const reached = new Set([page.path]);
    for (const { target, to } of linksOf(page)) {
      if (to === null && !isAttachment(target)) broken.push({ from: page.path, target });
      if (to === null || reached.has(to)) continue;
      reached.add(to);
      links.push({ from: page.path, to });
    }
  }
  return { pages: pages.map(({ path, title }) => ({ path, title })), links, broken };
}
