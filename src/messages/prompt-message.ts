import type { Message } from './message.js';

/** What is sent of a message that is too large, or too old, to go whole. */
export interface Shortened {
  readonly text: string;
  /** One for each call. */
  readonly arguments: readonly string[];
  readonly keepsMedia: boolean;
  readonly keepsReasoning: boolean;
}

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
  readonly tokens: number;
}

export function isUnchanged({ message, shortened, before, after }: PromptMessage): boolean {
  return message !== undefined && !shortened && !before?.length && !after?.length;
}
