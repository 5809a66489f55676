import { derived } from '../support/derived.js';
import type { Message } from './message.js';

/** A system message inside the history, or a moving note. It stands just before the transcript's message `at`. */
export interface Note {
  readonly at: number;
  readonly message: Message;
  /** Its text, where it is only a part of the message at `at`. */
  readonly joined?: string;
}

export interface Conversation {
  readonly instructions: readonly Message[];
  readonly transcript: readonly Message[];
  readonly notes: readonly Note[];
}

const SILENCE: Conversation = { instructions: [], transcript: [], notes: [] };

export const conversationOf = derived<Message, Conversation>(SILENCE, (earlier, messages, from) => {
  const [instructions, transcript, notes] = [[...earlier.instructions], [...earlier.transcript], [...earlier.notes]];
  for (const message of messages.slice(from)) {
    // A role that Pleat does not know is an instruction where it opens the chat, as Granite's `control` does.
    if (transcript.length === 0 && (message.role === 'system' || message.role === 'other')) instructions.push(message);
    else if (message.role === 'system') notes.push({ at: transcript.length, message });
    else transcript.push(message);
  }
  return { instructions, transcript, notes };
});

/** The conversation with the messages that its client has dropped put back in front. */
export function withEarlier(conversation: Conversation, earlier: readonly Message[]): Conversation {
  return {
    instructions: conversation.instructions,
    transcript: [...earlier, ...conversation.transcript],
    notes: conversation.notes.map((note) => ({ ...note, at: note.at + earlier.length })),
  };
}
