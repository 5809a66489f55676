import fc from 'fast-check';
import { Tiktoken } from 'js-tiktoken/lite';
import cl100k from 'js-tiktoken/ranks/cl100k_base';
import o200k from 'js-tiktoken/ranks/o200k_base';
import { expect, test } from 'vitest';
import { Encoding } from '../../src/tokens/encoding.js';

const SAMPLES = [
  ...["I'll", " they'RE", ' harbour', 'CamelCaseName', 'snake_case', '1234567', '3.14', '\r\n', '\n\n', '\t', '    '],
  ...['港口的信号灯', 'नमस्ते दुनिया', 'Привет', '👩‍👩‍👧', 'e\u0301', '\ud83d', '<|endoftext|>', '});', '=====', '\0'],
];
const piece = fc.oneof(
  fc.constantFrom(...SAMPLES),
  fc.string(),
  fc.base64String({ minLength: 40, maxLength: 80 }),
  fc.string({ unit: 'binary', maxLength: 6 }),
);
const texts = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(''));

test.each([
  ['cl100k_base', cl100k],
  ['o200k_base', o200k],
])('%s counts as js-tiktoken encodes', (_, table) => {
  const [ours, theirs] = [new Encoding(table, { splitDigits: false }), new Tiktoken(table)];
  const encoded = (text) => theirs.encode(text, [], []).length;
  fc.assert(
    fc.property(texts, (text) => ours.count(text) === encoded(text)),
    { seed: 1, numRuns: 1500 },
  );
  // A run of over 128 characters is counted in pieces, which must not make it cheaper.
  for (const run of ['a', ' ', '=', '港口', '🙂', 'harbour'].map((unit) => unit.repeat(300 / unit.length))) {
    expect(ours.count(run)).toBeGreaterThanOrEqual(encoded(run));
    expect(ours.count(run)).toBeLessThanOrEqual(encoded(run) + 6);
  }
});
