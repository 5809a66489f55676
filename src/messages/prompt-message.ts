import type { Message } from './message.js';
import type { Quoted } from './quoted.js';

/** What is sent of a message that is too large, or too old, to go whole. */
export interface Shortened {
  readonly text: string;
  /** One for each call. */
  readonly arguments: readonly string[];
  readonly keepsMedia: boolean;
  readonly keepsReasoning: boolean;
}

/** What brings text of a message that is not in view. `repeated` is a reminder, or a result that a later one points to. */
export type Quoter = 'digest' | 'repeated' | 'recalled' | 'lookedUp';

/** One message of a prompt, as a wire format is to write it. */
export interface PromptMessage {
  readonly role: Message['role'];
  /** Absent when the message holds nothing but added text. */
  readonly message?: Message;
  /** Its place in the transcript. Instructions and notes have none. */
  readonly index?: number;
  readonly shortened?: Shortened;
  readonly before?: readonly string[];
  readonly after?: readonly string[];
  /** What the text that Pleat added holds of other messages. */
  readonly quotes?: readonly { readonly by: Quoter; readonly quoted: readonly Quoted[] }[];
  readonly tokens: number;
}

export function withQuoted(sent: PromptMessage, by: Quoter, quoted: readonly Quoted[] = []): PromptMessage {
  return quoted.length === 0 ? sent : { ...sent, quotes: [...(sent.quotes ?? []), { by, quoted }] };
}

export function isUnchanged({ message, shortened, before, after }: PromptMessage): boolean {
  return message !== undefined && !shortened && !before?.length && !after?.length;
}
