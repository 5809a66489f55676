import type { Range } from '../messages/range.js';

/** About 100 tokens of English. Bytes follow tokens more closely than characters do, whatever the script. */
const PASSAGE_BYTES = 400;
/** A text that is only a little longer says one thing, and stays whole. */
const WHOLE_BYTES = 640;
/** Where to end a passage, the best first: a paragraph, a line, a sentence, a clause, a word. */
const BREAKS = [['\n\n', '\n\r\n'], ['\n'], ['. ', '? ', '! ', '。', '？', '！'], [', ', '; ', '，', '、'], [' ']];

const encoder = new TextEncoder();
const scratch = new Uint8Array(PASSAGE_BYTES);

function lengthOfFirst(text: string): number {
  const { read } = encoder.encodeInto(text, scratch);
  if (read === text.length) return read;
  const fitting = text.slice(0, read);
  for (const marks of BREAKS) {
    const end = Math.max(...marks.map((mark) => fitting.lastIndexOf(mark) + mark.length));
    if (end > read / 3) return end;
  }
  return read;
}

/** Ranges of characters that cover `text` with no gap, and never part a surrogate pair. */
export function* passagesOf(text: string): Generator<Range> {
  const isShort = text.length <= WHOLE_BYTES && Buffer.byteLength(text) <= WHOLE_BYTES;
  for (let from = 0; from < text.length; ) {
    const to = isShort ? text.length : from + lengthOfFirst(text.slice(from, from + PASSAGE_BYTES + 1));
    yield { from, to };
    from = to;
  }
}
