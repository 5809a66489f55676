import type { Message } from '../messages/message.js';

/** Text that goes with a message, and is no part of what it says. */
export interface Aside {
  readonly kind: keyof typeof ASIDE_LABELS;
  readonly text: string;
}

export const ASIDE_LABELS = { reminder: 'Reminder', thinking: 'Thinking', other: 'Sent with it' } as const;

/** A message's `aside`, which is one text for counting, in its parts. The speaker's name is left to the heading. */
export function asidesOf({ role, aside, name, reminders, beside = '' }: Message): Aside[] {
  const unnamed = name && aside.startsWith(name) ? aside.slice(name.length) : aside;
  const rest = unnamed.replace(reminders, '').replace(beside, '');
  const all: Aside[] = [
    { kind: 'reminder', text: `${reminders}\n${beside}`.trim() },
    { kind: role === 'assistant' ? 'thinking' : 'other', text: rest.trim() },
  ];
  return all.filter(({ text }) => text !== '');
}
