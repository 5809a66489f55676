import { label } from '../../messages/range.js';
import type { Chapter } from '../chapter.js';
import { clip } from '../digest/text.js';
import type { Room } from './room.js';

/** A chapter as it is shown. */
export interface Story {
  readonly chapter: Chapter;
  readonly text: string;
}

const TITLE_CHARACTERS = 100;
/** A story cut to less than this says nothing. */
const SHORTEST_STORY = 12;

function headingOf(chapter: Chapter): string {
  return `${label(chapter)} ${clip(chapter.title, TITLE_CHARACTERS)}`.trimEnd();
}

/** What the chapters would cost whole, up to `most`. */
export function priceOfStories(room: Room, chapters: readonly Chapter[], most: number): number {
  return room.priceUpTo(
    chapters.map((chapter) => `${headingOf(chapter)}\n${chapter.story}\n`),
    most,
  );
}

/**
 * Pays for as many stories as fit: people's first, then the model's, each from the newest back.
 * `spare` is left for other things, unless the first story or a person's needs it. Only those are ever shortened.
 */
export function takeStories(room: Room, chapters: readonly Chapter[], spare: number): Story[] {
  const newest = chapters.filter(({ story }) => story.trim() !== '').reverse();
  const queue = ['person', 'model'].flatMap((writer) => newest.filter(({ origin }) => origin === writer));
  const stories: Story[] = [];
  for (const chapter of queue) {
    const heading = headingOf(chapter);
    const insists = stories.length === 0 || chapter.origin === 'person';
    const whole = `${heading}\n${chapter.story}`;
    if (room.take(`${whole}\n`, insists ? 0 : spare)) {
      stories.push({ chapter, text: whole });
      continue;
    }
    const left = room.left - room.price(`${heading}\n`) - 3;
    if (insists && left >= SHORTEST_STORY) {
      const text = `${heading}\n${room.shorten(chapter.story, left)}`;
      if (room.take(`${text}\n`)) stories.push({ chapter, text });
    }
    break;
  }
  return stories;
}
