/** How a page's Markdown is read. The inspector draws a page with this too, so it imports nothing of Node's. */

import { Marked, type MarkedToken, type Token } from 'marked';

/** `[[target]]` and `[[target|label]]`, whose bar a table writes as `\|`. With a "!", the target is embedded. */
const WIKI_LINK = /^!?\[\[([^[\]\n|\\]{1,400})(?:\\?\|([^[\]\n]{0,200}))?\]\]/;

interface WikiLink {
  readonly type: 'wikiLink';
  readonly raw: string;
  /** With any heading, since only the names of the pages tell whether a "#" starts one. */
  readonly target: string;
  readonly label: string;
}

export type Element = MarkedToken | WikiLink;

const parser = new Marked({
  breaks: true,
  extensions: [
    {
      name: 'wikiLink',
      level: 'inline',
      tokenizer(text): WikiLink | undefined {
        const [raw, target = '', label] = WIKI_LINK.exec(text) ?? [];
        if (!raw || target.trim() === '') return undefined;
        return { type: 'wikiLink', raw, target: target.trim(), label: label || target };
      },
    },
  ],
});

/** A text that the parser gives up on, such as thousands of nested quotes, stays plain. */
export function parseMarkdown(text: string): Token[] {
  try {
    return parser.lexer(text);
  } catch {
    return [{ type: 'code', raw: text, text }];
  }
}

function childrenOf(element: Element): readonly Token[] {
  if (element.type === 'list') return element.items;
  if (element.type === 'table') return [element.header, ...element.rows].flat().flatMap((cell) => cell.tokens);
  return ('tokens' in element && element.tokens) || [];
}

/** Every element at any depth, in the order of the text. */
export function* elementsIn(tokens: readonly Token[]): Generator<Element> {
  for (const element of tokens as readonly Element[]) {
    yield element;
    yield* elementsIn(childrenOf(element));
  }
}

/** The page that a Markdown link's address names. Undefined for the web, or for a heading of the same page. */
export function targetOf(address: string): string | undefined {
  const path = /^([a-z][a-z\d+.-]*:|\/\/)/i.test(address) ? '' : address.replace(/#.*/, '');
  try {
    return decodeURIComponent(path) || undefined;
  } catch {
    return path;
  }
}
