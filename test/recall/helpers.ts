import { WORDINGS } from '../../src/config/wording.js';
import { RecallIndexes } from '../../src/recall/indexes.js';
import { pushRecall } from '../../src/recall/push.js';
import { queryAt } from '../../src/recall/query.js';
import { Cache } from '../../src/support/cache.js';
import { counterFor } from '../../src/tokens/counter.js';
import { assistant, filler, read, user } from '../support/chats.js';

export const counter = counterFor('any');

/** Turns that say nothing in particular. */
export const idle = (turns, seed = 0) =>
  Array.from({ length: turns }, (_, n) => [
    user(filler(30, seed + 2 * n)),
    assistant(filler(30, seed + 2 * n + 1)),
  ]).flat();

/** `messages` from #21 on, deep in a long chat. */
export const buried = (...messages) => [...idle(10), ...messages, ...idle(30, 100)];

/** What pushing and the tool both take. */
export async function opened(messages) {
  const transcript = read(messages);
  return {
    transcript,
    index: await new RecallIndexes(new Cache()).of('key', transcript),
    counter,
    wording: WORDINGS.lite,
  };
}

/** What is pushed for `text` when all but the last six messages of `history` are folded. */
export async function pushed(history, text, { latest = history.length, ...options } = {}) {
  const isHidden = (at) => at < latest - 6;
  const input = await opened([...history, user(text)]);
  return pushRecall({ ...input, query: queryAt(input.transcript, latest), isHidden, tokens: 800, ...options });
}
