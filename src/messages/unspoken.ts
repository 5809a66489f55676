import { type Counter, OVERHEAD } from '../tokens/counter.js';
import { type Message, thoughtsIn } from './message.js';

const asideCounts = new WeakMap<Counter, WeakMap<Message, number>>();

/** The part of a message's cost that is reasoning, reminders and images: no summariser reads it, and a server may not count it. */
export function unspokenTokens(message: Message, counter: Counter): number {
  const media = message.media.length * OVERHEAD.media;
  if (message.aside === '' && !message.text.includes('</think>')) return media;
  const known = asideCounts.get(counter) ?? new WeakMap<Message, number>();
  const aside = known.get(message) ?? counter.text(message.aside + thoughtsIn(message));
  asideCounts.set(counter, known.set(message, aside));
  return media + aside;
}
