import { z } from 'zod';

/** What a text of Pleat's holds of the transcript's message at `message`: a range of characters in its quotable text. */
export const quotedSchema = z.object({ message: z.int(), from: z.int(), to: z.int() });

export type Quoted = Readonly<z.output<typeof quotedSchema>>;

/** A chapter's story that a text holds: its range of messages, and a hash of its words. */
export const toldSchema = z.object({ from: z.int(), to: z.int(), hash: z.string() });

export type Told = Readonly<z.output<typeof toldSchema>>;

/** A text for the model, with what it quotes and tells. */
export interface Quoting {
  readonly text: string;
  readonly quoted?: readonly Quoted[] | undefined;
  readonly told?: readonly Told[] | undefined;
}

/** Pieces without their other fields, which are not to be stored. */
export const quotedOf = (pieces: readonly Quoted[]): Quoted[] =>
  pieces.map(({ message, from, to }) => ({ message, from, to }));
