import { shortHash } from '../support/hash.js';

export type Embed = (texts: string[], signal: AbortSignal) => Promise<number[][]>;

export interface Vector {
  /** One byte a dimension: a quarter of the size, for an error in the third decimal of a cosine. */
  readonly values: Int8Array;
  readonly norm: number;
}

/** Four at a time and in 32 bits, since a search runs this for every passage. That holds 130,000 dimensions. */
function product(a: Int8Array, b: Int8Array): number {
  const { imul } = Math;
  let total = 0;
  let at = 0;
  for (const end = a.length - 3; at < end; at += 4) {
    total = (total + imul(a[at] ?? 0, b[at] ?? 0) + imul(a[at + 1] ?? 0, b[at + 1] ?? 0)) | 0;
    total = (total + imul(a[at + 2] ?? 0, b[at + 2] ?? 0) + imul(a[at + 3] ?? 0, b[at + 3] ?? 0)) | 0;
  }
  for (; at < a.length; at++) total = (total + imul(a[at] ?? 0, b[at] ?? 0)) | 0;
  return total;
}

function vectorOf(values: Int8Array): Vector {
  return { values, norm: Math.sqrt(product(values, values)) };
}

/** The name of the record that holds the vector of `text`. */
export function vectorName(model: string, text: string): string {
  return `vector:${shortHash(`${model}\n${text}`)}`;
}

export function encodeVector(vector: Vector): string {
  return Buffer.from(vector.values).toString('base64');
}

export function decodeVector(record: string): Vector {
  return vectorOf(new Int8Array(Buffer.from(record, 'base64')));
}

function quantized(numbers: readonly number[]): Vector {
  const largest = numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  return vectorOf(new Int8Array(numbers.map((number) => Math.round((127 * number) / largest))));
}

/** A vector for each text. Fails unless the server sent just that. */
export async function vectorsOf(texts: string[], embed: Embed, signal: AbortSignal): Promise<Vector[]> {
  const rows = await embed(
    texts.map((text) => text.toWellFormed()),
    signal,
  );
  if (rows.length !== texts.length || !rows.every((row) => row.length > 0 && row.every(Number.isFinite))) {
    throw new Error('The embedding server did not send one vector of numbers for each text.');
  }
  return rows.map(quantized);
}

export function cosine(a: Vector, b: Vector | undefined): number {
  return a.values.length === b?.values.length ? product(a.values, b.values) / (a.norm * b.norm) : Number.NaN;
}
