import type { Fact } from './chapter.js';

/** Blind to letter case, spacing and a closing full stop, which a model varies from one answer to the next. */
function keyOf(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_]+/g, ' ')
    .trim()
    .replace(/[.:。।]$/, '');
}

/** The newest form of the `most` items seen last, oldest first. Items with an empty key are left out. */
function merge<T>(lists: readonly (readonly T[])[], most: number, key: (item: T) => string): T[] {
  const kept = new Map<string, T>();
  for (const list of lists.toReversed()) {
    for (const item of list.toReversed()) {
      if (kept.size >= most) break;
      const name = key(item);
      if (name !== '' && !kept.has(name)) kept.set(name, item);
    }
  }
  return [...kept.values()].reverse();
}

/** A fact seen again is renewed, a newer value replaces an older one, and the longest unseen goes at the cap. */
export function mergeFacts(lists: readonly (readonly Fact[])[], most: number): Fact[] {
  return merge(lists, most, ({ subject, value }) => {
    if (value.trim() === '') return '';
    return keyOf(subject) || `=${keyOf(value)}`;
  });
}

export function mergeTopics(lists: readonly (readonly string[])[], most: number): string[] {
  return merge(lists, most, keyOf);
}
