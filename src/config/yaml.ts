import { type Document, isScalar, parseDocument, visit, type YAMLMap } from 'yaml';
import { ConfigError, plain } from './validate.js';

const HINT = 'Indent with spaces, and put text with ": " or a leading symbol in quotes';

/** Under `failsafe` every value is text, as it was typed. Throws a ConfigError that names the line. */
export function documentOf(text: string, file: string, schema: 'core' | 'failsafe' = 'core'): Document {
  const source = text.replace(/\r\n?/g, '\n');
  const document = parseDocument(source, { schema, merge: true, logLevel: 'error' });
  // A warning means that part of a value was dropped, as with a key that starts with "!".
  const [fault] = [...document.errors, ...document.warnings];
  visit(document, {
    Alias(_key, alias) {
      if (fault || alias.resolve(document)) return;
      const line = source.slice(0, alias.range?.[0]).split('\n').length;
      throw new ConfigError(`${file}: line ${line} is not valid YAML (unknown alias). ${HINT}`);
    },
  });
  if (!fault) return document;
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
