import { posix } from 'node:path';
import { eachPaced } from '../support/pace.js';
import { type Element, elementsIn, parseMarkdown, targetOf } from './markdown.js';
import { fileNameFor, keyOf } from './names.js';
import { EXTENSION, fileNameOf, type Page } from './page.js';

export interface Graph {
  readonly pages: readonly { readonly path: string; readonly title: string }[];
  /** Between paths. */
  readonly links: readonly { readonly from: string; readonly to: string }[];
  /** `target` is as the page wrote it. */
  readonly broken: readonly { readonly from: string; readonly target: string }[];
}

/** A link as a page wrote it. */
interface Mention {
  readonly target: string;
  /** What the target may be the name of, the whole of it first: a "#" may start a heading, or be part of a name. */
  readonly names: readonly string[];
  /** It is written as the address of a file that is no page, which editors may keep anywhere. */
  readonly isAttachment: boolean;
}

export interface Link extends Mention {
  /** A page's path, or null for none. */
  readonly to: string | null;
}

interface Outline {
  readonly mentions: readonly Mention[];
  readonly headings: ReadonlySet<string>;
}

const exact = (name: string): string => name.normalize('NFC').toLowerCase();
const loose = (name: string): string => keyOf(name.replace(EXTENSION, '').replaceAll('-', ' '));
const isOtherFile = (name: string): boolean => /\.[a-z][a-z\d]{1,9}$/i.test(name) && !EXTENSION.test(name);

function mentionOf(element: Element): Mention | undefined {
  if (element.type === 'wikiLink') {
    const { target, raw } = element;
    const names = target.split('#').map((_, at, parts) => parts.slice(0, parts.length - at).join('#'));
    return { target, names, isAttachment: raw.startsWith('!') && isOtherFile(names.at(-1) ?? '') };
  }
  const target = element.type === 'link' || element.type === 'image' ? targetOf(element.href) : undefined;
  return target === undefined ? undefined : { target, names: [target], isAttachment: isOtherFile(target) };
}

/** A page is parsed once, since a changed file makes a new one. */
const outlines = new WeakMap<Page, Outline>();

function outlineOf(page: Page): Outline {
  const known = outlines.get(page);
  if (known) return known;
  const [mentions, headings] = [new Map<string, Mention>(), new Set<string>()];
  for (const element of elementsIn(parseMarkdown(page.body))) {
    const mention = mentionOf(element);
    if (mention) mentions.set(mention.target, mention);
    if (element.type === 'heading') headings.add(loose(element.text));
  }
  const outline = { mentions: [...mentions.values()], headings };
  outlines.set(page, outline);
  return outline;
}

/** Whether what follows a page's name in a link can be a heading of it. In "C#" and "C# basics", it is not one of "C". */
function isHeadingOf(page: Page, rest: string): boolean {
  return /^(#[^\s#]|$)/.test(rest) || outlineOf(page).headings.has(loose(rest.replace(/^#+/, '')));
}

/** Its file was named after its title, but does not spell it, as with "C.md" for "C++". */
function hasStandInName({ path, title }: Page): boolean {
  const name = exact(fileNameOf(path));
  const attempts = [1, Number(/ (\d+)$/.exec(name)?.[1] ?? 1)];
  return name !== exact(title) && attempts.some((attempt) => exact(fileNameFor(title, attempt)) === `${name}.md`);
}

/** A page's path, and that without the extension if its file's name is its own. */
const pathsOf = (page: Page): string[] => [
  page.path,
  ...(hasStandInName(page) ? [] : [page.path.replace(EXTENSION, '')]),
];

function pagesByName(pages: readonly Page[], spell: (name: string) => string): (name: string) => Page | undefined {
  const named = new Map<string, Page>();
  const weakestFirst: ((page: Page) => readonly string[])[] = [
    ({ aliases }) => aliases,
    ({ title }) => [title],
    (page) => pathsOf(page).flatMap((path) => path.split('/').map((_, at, parts) => parts.slice(at).join('/'))),
    (page) => pathsOf(page).map((path) => `/${path}`),
  ];
  for (const namesOf of weakestFirst) {
    for (const page of pages) for (const name of namesOf(page)) named.set(spell(name), page);
  }
  return (name) => named.get(spell(name));
}

/**
 * A link finds a page by its path from the top or from its own folder, else by the end of a path, a title or an alias.
 * A name that is spelled as in the link comes before one that is only like it.
 */
export function linkFinder(pages: readonly Page[]): (page: Page) => Link[] {
  const lookUps = [pagesByName(pages, exact), pagesByName(pages, loose)];

  function find(name: string, from: Page): Page | undefined {
    if (name === '') return from;
    const [fromTop, fromHere] = [posix.join('/', name), posix.join('/', from.path, '..', name)];
    // A link that names a file is relative, as in any Markdown.
    const places = EXTENSION.test(name) ? [fromHere, fromTop, name] : [fromTop, fromHere, name];
    return lookUps.flatMap((lookUp) => places.map(lookUp)).find(Boolean);
  }

  function follow(mention: Mention, from: Page): Link {
    for (const name of mention.names) {
      const page = find(name.trim(), from);
      if (page && isHeadingOf(page, mention.target.slice(name.length))) return { ...mention, to: page.path };
    }
    return { ...mention, to: null };
  }

  return (page) => (page.body.includes('[') ? outlineOf(page).mentions.map((one) => follow(one, page)) : []);
}

/** `files` has the names of the folder's other files, to which a link may lead as well. */
export async function graphOf(pages: readonly Page[], files: readonly string[]): Promise<Graph> {
  const linksOf = linkFinder(pages);
  const attachments = new Set(files.map(exact));
  const isFile = (name: string): boolean => attachments.has(exact(posix.basename(name)));
  const links: Graph['links'][number][] = [];
  const broken: Graph['broken'][number][] = [];
  await eachPaced(pages, (page) => {
    const reached = new Set([page.path]);
    for (const { target, names, isAttachment, to } of linksOf(page)) {
      if (to === null && !isAttachment && !names.some(isFile)) broken.push({ from: page.path, target });
      if (to === null || reached.has(to)) continue;
      reached.add(to);
      links.push({ from: page.path, to });
    }
  });
  return { pages: pages.map(({ path, title }) => ({ path, title })), links, broken };
}
