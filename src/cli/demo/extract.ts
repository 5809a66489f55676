import type { ChapterContent } from '../../compaction/chapter.js';
import { gistOf } from '../../compaction/digest/gist.js';

const TITLE_WORDS = 8;
/** How a request for a summary lists a message, and an earlier summary. */
const MESSAGE = /^(#\d+) (user|assistant): (.+)$/gm;
const SUMMARY = /^#[\d-]+: (.+)$/gm;

const wordsIn = (text: string): string[] => text.split(/\s+/);

/** A telling sentence from each of the user's messages, or failing those the assistant's, with its number. */
function fromMessages(prompt: string): string[] {
  const all = [...prompt.matchAll(MESSAGE)];
  const users = all.filter(([, , role]) => role === 'user');
  return (users.length > 0 ? users : all).map(([, number, , text = '']) => `${gistOf([text])} (${number})`);
}

/** The summaries' first sentences, then their second ones, and so on. */
function fromSummaries(prompt: string): string[] {
  const stories = [...prompt.matchAll(SUMMARY)].map(([, story = '']) => story.split(/(?<=\(#\d+\)) /));
  const placed = stories.flatMap((sentences) => [...sentences.entries()]);
  return placed.sort(([a], [b]) => a - b).map(([, sentence]) => sentence);
}

/** The stand-in's answer to a request for a summary: as many picked sentences as there is room for. */
export function extractFrom(prompt: string): Pick<ChapterContent, 'title' | 'story'> {
  const room = Number([...prompt.matchAll(/at most (\d+) words/g)].at(-1)?.[1] ?? 0);
  const picked: string[] = [];
  for (const sentence of [...fromMessages(prompt), ...fromSummaries(prompt)]) {
    if (picked.length === 0 || wordsIn([...picked, sentence].join(' ')).length <= room) picked.push(sentence);
  }
  const opening = wordsIn(picked[0] ?? '').slice(0, TITLE_WORDS);
  return { title: `${opening.join(' ').replace(/[.,…]+$/, '')}…`, story: picked.join(' ') };
}
