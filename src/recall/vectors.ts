import { shortHash } from '../support/hash.js';

export type Embed = (texts: string[], signal: AbortSignal) => Promise<number[][]>;

/** A direction, at one byte a dimension: a quarter of the size, for an error in the third decimal of a cosine. */
export type Vector = Int8Array;

/** The name of the record that holds the vector of `text`. */
export function vectorName(model: string, text: string): string {
  return `vector:${shortHash(`${model}\n${text}`)}`;
}

export function encodeVector(vector: Vector): string {
  return Buffer.from(vector).toString('base64');
}

export function decodeVector(record: string): Vector {
  return new Int8Array(Buffer.from(record, 'base64'));
}

function quantized(numbers: readonly number[]): Vector {
  const largest = numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0);
  return new Int8Array(numbers.map((number) => Math.round((127 * number) / largest)));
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
  if (a.length !== b?.length) return Number.NaN;
  let product = 0;
  let aSquared = 0;
  let bSquared = 0;
  for (let at = 0; at < a.length; at++) {
    const x = a[at] ?? 0;
    const y = b[at] ?? 0;
    product += x * y;
    aSquared += x * x;
    bSquared += y * y;
  }
  return product / Math.sqrt(aSquared * bSquared);
}
