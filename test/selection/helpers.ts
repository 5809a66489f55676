import { WORDINGS } from '../../src/config/wording.js';
import { pushFor } from '../../src/pipeline/push.js';
import { pastOf } from '../../src/selection/past.js';
import { counterFor } from '../../src/tokens/counter.js';
import { assistant, filler, read, textOf, user } from '../support/chats.js';
import { startPair } from '../support/proxy.js';

export const counter = counterFor('any');

/** Turns that say nothing in particular. */
export const idle = (turns, seed = 0) =>
  Array.from({ length: turns }, (_, n) => [
    user(filler(30, seed + 2 * n)),
    assistant(filler(30, seed + 2 * n + 1)),
  ]).flat();

/** `messages` from #21 on, deep in a long chat. */
export const buried = (...messages) => [...idle(10), ...messages, ...idle(30, 100)];

export const noted = (...details) => details.flatMap((detail) => [user(detail), assistant('Noted.')]);

/** What the tool takes. */
export const opened = (messages) => ({ past: pastOf(read(messages)), counter, wording: WORDINGS.lite });

/** What is pushed for `text` when all but the last six messages of `history` are folded. */
export async function pushed(history, text, options = {}) {
  const {
    latest = history.length,
    isHidden = (at) => at < latest - 6,
    tokens = 800,
    wording = WORDINGS.lite,
  } = options;
  const { past } = opened([...history, user(text)]);
  const search = { past: async () => past, similarity: async () => options.similarity };
  const push = await pushFor(
    { counter, profile: {}, info: {} },
    { transcript: past.transcript, latest, wording },
    search,
    { large: [], room: 0 },
  );
  const prompt = past.transcript.flatMap((_, index) => (isHidden(index) ? [] : { index }));
  return push?.into({ prompt, layout: { folds: [] } }, tokens).text ?? '';
}

/** Gives a function that says what the model gets when `history` goes on with `turns`, each but the last answered. */
export async function chatAfter(history, { window = 4096, ...extra } = {}) {
  const { server, proxy } = await startPair({ window, strict: false }, { summary: { model: 'none' } });
  return async (...turns) => {
    const more = turns.map((turn, at) => (typeof turn === 'string' ? [user, assistant][at % 2](turn) : turn));
    await proxy.chat({ messages: [...history, ...more], max_tokens: 256, ...extra });
    const { messages } = server.chats.at(-1).body;
    return messages.map(textOf).join('\n');
  };
}

export const recalledIn = (prompt) => /<recalled>.*<\/recalled>/s.exec(prompt)?.[0] ?? '';
