import type { Token, Tokens } from 'marked';
import { type ComponentChild, h, type VNode } from 'preact';
import { type Element, parseMarkdown, targetOf } from '../../memory/markdown.js';

/** Markdown as elements. No text becomes HTML, and no picture is loaded. */

interface Props {
  readonly text: string;
  /** The address of the page that a link names. Undefined if there is none. */
  hrefOf(target: string): string | undefined;
}

export function Markdown({ text, hrefOf }: Props): VNode {
  const all = (tokens: readonly Token[] = []): ComponentChild[] => tokens.map((token) => one(token as Element));
  const cells = (tag: string, row: readonly Tokens.TableCell[]): VNode => (
    <tr>{row.map((cell) => h(tag, null, all(cell.tokens)))}</tr>
  );

  function link(target: string | undefined, label: ComponentChild): VNode {
    const href = target && hrefOf(target);
    return href ? (
      <a href={href}>{label}</a>
    ) : (
      <span class="unlinked" title="No page has this name">
        {label}
      </span>
    );
  }

  function one(token: Element): ComponentChild {
    switch (token.type) {
      case 'wikiLink':
        return link(token.target, token.label);
      case 'link':
      case 'image': {
        const label = token.text ? all(token.tokens) : token.href;
        if (!/^(https?|mailto):/i.test(token.href)) return link(targetOf(token.href), label);
        return (
          <a href={token.href} target="_blank" rel="noreferrer">
            {label}
          </a>
        );
      }
      case 'heading':
        return h(`h${Math.min(6, token.depth + 2)}`, null, all(token.tokens));
      case 'paragraph':
        return <p>{all(token.tokens)}</p>;
      case 'blockquote':
      case 'strong':
      case 'em':
      case 'del':
        return h(token.type, null, all(token.tokens));
      case 'br':
      case 'hr':
        return h(token.type, null);
      case 'list': {
        const items = token.items.map((item, at) => <li key={at}>{all(item.tokens)}</li>);
        return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
      }
      case 'table':
        return (
          <table>
            <thead>{cells('th', token.header)}</thead>
            <tbody>{token.rows.map((row) => cells('td', row))}</tbody>
          </table>
        );
      case 'code':
        return <pre>{token.text}</pre>;
      case 'codespan':
        return <code>{token.text}</code>;
      case 'html':
        return token.block ? <p class="text">{token.raw.trim()}</p> : token.raw;
      case 'text':
        return token.tokens ? all(token.tokens) : token.text;
      case 'escape':
        return token.text;
      case 'space':
      case 'def':
        return null;
      default:
        return token.raw;
    }
  }

  return (
    <div class="markdown stack" dir="auto">
      {all(parseMarkdown(text))}
    </div>
  );
}
