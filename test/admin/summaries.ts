import { filler } from '../support/chats.js';

/** How many words the request for a summary allows. */
export const wordsAsked = ({ text }) => Number([...text.matchAll(/at most (\d+) words/g)].at(-1)[1]);

/** Has the model write as much as Pleat asks for. Each story is numbered, and says so if it was written with a note. */
export function writesInFull(server, contentOf = (_record) => ({})) {
  server.onSummary = (record) => {
    const { story: opening = '', ...content } = contentOf(record);
    const number = server.summaries.length;
    const words = [`story${number}x`, /Be sure to keep: (.*)/.exec(record.text)?.[1], opening]
      .filter(Boolean)
      .join(' ');
    const story = `${words} ${filler(Math.max(8, wordsAsked(record) - words.split(' ').length), number)}`;
    return { content: JSON.stringify({ title: '', facts: [], topics: [], state: '', ...content, story }) };
  };
}
