import type { Chapter } from '../compaction/chapter.js';
import type { Hook } from '../config/profile.js';
import { callAnswered, type Message, spokenText, thoughtsIn } from '../messages/message.js';
import { label, type Range } from '../messages/range.js';
import { attributed } from '../messages/speaker.js';
import type { Counter } from '../tokens/counter.js';
import { head } from '../tokens/cut.js';

/** What the summariser reads: the original messages, without images or reasoning. */
export function messageEntries(transcript: readonly Message[], { from, to }: Range): string[] {
  return transcript.slice(from, to).map((message, offset) => {
    const tool = message.role === 'tool' ? callAnswered(transcript, from + offset)?.name : undefined;
    return `#${from + offset + 1} ${tool ? `result of ${tool}` : message.role}: ${attributed(message, spokenText(message).slice(thoughtsIn(message).length))}`;
  });
}

export function chapterEntries(chapters: readonly Chapter[]): string[] {
  return chapters.map((chapter) => `${label(chapter)}: ${chapter.story}`);
}

/** The entries' own words, without the number and role that Pleat put before each. */
export function withoutLabels(entries: string): string {
  return entries.replace(/^#[\d-]+[^:\n]*: /gm, '');
}

export function applyHooks(text: string, hooks: readonly Hook[]): string {
  return hooks.reduce(
    (result, { pattern, flags, replace }) => result.replace(new RegExp(pattern, flags), replace),
    text,
  );
}

/** Packs entries into texts of at most `tokens`. One that is larger by itself is carried over several. */
export function* piecesOf(entries: readonly string[], tokens: number, counter: Counter): Generator<string> {
  let piece = '';
  let used = 0;
  for (let entry of entries) {
    for (let start = head(entry, tokens, counter); entry !== ''; start = head(entry, tokens, counter)) {
      const cost = counter.text(start) + 1;
      if (piece !== '' && used + cost > tokens) {
        yield piece;
        [piece, used] = ['', 0];
      }
      piece += piece === '' ? start : `\n${start}`;
      used += cost;
      entry = entry.slice(start.length || entry.length);
    }
  }
  if (piece !== '') yield piece;
}
