import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { MOST_MATCHES, matchesIn } from '../../support/find.js';
import type { Finder } from './finder.js';

/** The texts of the message at `at` with the search's matches marked. They are counted through, as the server counts them. */
export function useMarked(texts: readonly string[], at: number, { found, current }: Finder): ComponentChildren[] {
  const [query, chosen] = [found?.query ?? '', current?.at === at ? current.nth : -1];
  return useMemo(() => {
    let nth = 0;
    return texts.map((text) => {
      const matches = matchesIn(text, query).slice(0, MOST_MATCHES - nth);
      const marked = matches.flatMap(({ from, to }, place) => [
        text.slice(matches[place - 1]?.to ?? 0, from),
        <mark key={from} class={nth++ === chosen ? 'current' : undefined}>
          {text.slice(from, to)}
        </mark>,
      ]);
      return [...marked, text.slice(matches.at(-1)?.to ?? 0)];
    });
  }, [query, chosen, texts.length, ...texts]);
}
