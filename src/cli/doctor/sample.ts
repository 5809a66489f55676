import { readStored } from '../../formats/index.js';
import type { Message } from '../../messages/message.js';
import type { Counter } from '../../tokens/counter.js';
import { readExample } from '../example.js';

/** For a model that must first be loaded, on a slow machine. */
export const PATIENCE_MS = 5 * 60_000;
const MOST_TOKENS = 1200;

/** The opening of the example conversation, up to a user message, within a third of the window. */
export async function sampleFor(window: number, counter: Counter): Promise<Message[]> {
  const { messages } = await readExample();
  const sample: Message[] = [];
  let left = Math.min(MOST_TOKENS, window / 3);
  for (const wire of messages.filter(({ role }) => role !== 'system')) {
    const message = readStored(JSON.stringify(wire));
    left -= counter.message(message);
    if (left < 0 && sample.length > 0) break;
    sample.push(message);
  }
  return sample.slice(0, sample.findLastIndex(({ role }) => role === 'user') + 1);
}
