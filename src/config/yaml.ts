import { type Document, isPair, isScalar, parseDocument, visit, type YAMLMap } from 'yaml';
import { ConfigError, plain } from './validate.js';

const HINT = 'Indent with spaces, and put text with ": " or a leading symbol in quotes';

/** The keys, as `plain` spells them, that lead to a person's own words in the config, rules, setups and pages. */
const FREE_TEXT = /(^|\.)(rules|(groups|rules)\.name|(chapter|arc)prompt|prompts\.text\.\w+|pattern|replace|title)$/;

const lineAt = (source: string, offset = 0): number => source.slice(0, offset).split('\n').length;

/**
 * YAML ends unquoted text at " #". In free text, "#general" is put back, while "# like this" stays a comment.
 * Returns the lines of the texts that may still have lost a part, to a comment or to an unused "&anchor".
 */
export function restoreFreeText(document: Document, source: string): number[] {
  const doubtful: number[] = [];
  visit(document, {
    Scalar(place, node, ancestors) {
      const path = ancestors.filter(isPair).map(({ key }) => plain(String(key)));
      if (place === 'key' || node.type !== 'PLAIN' || !node.range || !FREE_TEXT.test(path.join('.'))) return;
      const [start, end] = node.range;
      // A value such as `null`, or a list with no rules yet, is no text.
      if (start < end ? typeof node.value !== 'string' : place === 'value' && path.at(-1) === 'rules') return;
      const [rest] = /^[ \t]*#\S.*/.exec(source.slice(end)) ?? [];
      // After a key with no value, it is more likely a note than the whole text.
      if (rest && (start < end || place !== 'value')) {
        node.value = `${node.source}${rest}`.trim();
        node.comment = node.comment?.replace(/.*\n?/, '');
      }
      // An edit moves a comment from the next line onto this one, where it must stay a comment.
      node.comment &&= node.comment.replace(/^(?=\S)/, ' ');
      if (node.comment || (node.anchor && !source.includes(`*${node.anchor}`))) doubtful.push(lineAt(source, start));
    },
  });
  return doubtful;
}

/** Lines of the source as the text of a comment. */
const commentOf = (lines: readonly string[]): string =>
  lines
    .map((line) => line.trim().replace(/^#$/, '# ').slice(1))
    .join('\n')
    .replace(/^\n+/, '');

export const joined = (first: string, second?: string | null): string | null =>
  [first, second].filter(Boolean).join('\n') || null;

/**
 * The parser gives a blank value all the comments that follow it, even the next section's heading. This leaves it
 * those that are indented under its key, so that the value can be filled in and each comment stays where it was.
 */
function placeComments(document: Document, source: string): void {
  let following: string[] = [];
  visit(document, {
    Node(_place, node, ancestors) {
      if (following.length > 0) {
        node.spaceBefore = following[0]?.trim() === '';
        node.commentBefore = joined(commentOf(following), node.commentBefore);
        following = [];
      }
      const pair = ancestors.at(-1);
      if (!isScalar(node) || !node.comment || !node.range || node.range[0] < node.range[1]) return;
      if (!isPair(pair) || !isScalar(pair.key) || !pair.key.range) return;
      const [start] = pair.key.range;
      const column = start - source.lastIndexOf('\n', start) - 1;
      const [beside = '', ...below] = source.slice(node.range[1], node.range[2]).trimEnd().split('\n');
      const inside = below.findLastIndex((line) => line.indexOf('#') > column) + 1;
      pair.key.comment = joined(commentOf([beside]));
      [node.commentBefore, node.comment] = [joined(commentOf(below.slice(0, inside))), null];
      following = below.slice(inside);
    },
  });
  document.comment = joined(commentOf(following), document.comment);
}

/** Under `failsafe` every value is text, as it was typed. Throws a ConfigError that names the line. */
export function documentOf(
  text: string,
  file: string,
  schema: 'core' | 'failsafe' = 'core',
  warn?: (warning: string) => void,
): Document {
  const source = text.replace(/\r\n?/g, '\n');
  const document = parseDocument(source, { schema, merge: true, logLevel: 'error' });
  // A warning means that part of a value was dropped, as with a key that starts with "!".
  const [fault] = [...document.errors, ...document.warnings];
  visit(document, {
    Alias(_key, alias) {
      if (fault || alias.resolve(document)) return;
      const line = lineAt(source, alias.range?.[0]);
      throw new ConfigError(`${file}: line ${line} is not valid YAML (unknown alias). ${HINT}`);
    },
  });
  if (!fault) {
    for (const line of restoreFreeText(document, source)) {
      warn?.(`${file}: line ${line}: YAML leaves out a "# comment" or "&anchor" there. Put the text in quotes`);
    }
    placeComments(document, source);
    return document;
  }
  // The parser's own words can quote the source, which may hold a key.
  const cause = fault.code.toLowerCase().replaceAll('_', ' ');
  throw new ConfigError(`${file}: line ${fault.linePos?.[0].line ?? 1} is not valid YAML (${cause}). ${HINT}`);
}

/** The text of a changed document, with the line ends of the text that it came from. */
export function textOf(document: Document, before: string): string {
  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return before.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text;
}

/** `key` as this map spells it. */
export function keyIn(map: YAMLMap, key: string): unknown {
  const written = map.items.map((pair) => (isScalar(pair.key) ? pair.key.value : pair.key));
  return written.find((other) => plain(String(other)) === plain(key)) ?? key;
}
