import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Hit, SearchView } from '../../admin/views.js';
import { counted } from '../../support/numbers.js';
import { Button } from '../common/button.js';
import { number } from '../common/format.js';
import { Fault } from '../common/parts.js';
import { TYPING_MS, useResource } from '../common/resource.js';
import { around, type Place, type Position, useRemembered } from './place.js';
import { StatusBadge } from './status.js';

interface Search {
  readonly typed: string;
  readonly current?: Pick<Hit, 'at' | 'nth'>;
  /** Where the reader was before the first match. */
  readonly from?: Place | undefined;
}

export interface Finder extends Search {
  /** Undefined while nothing is typed, or no answer is there yet. */
  readonly found: SearchView | undefined;
  readonly error: Error | undefined;
  type(text: string): void;
  show(hit: Hit): void;
  step(by: 1 | -1): void;
  /** Ends the search, and returns to where the reader was. */
  goBack(): void;
}

interface Options {
  readonly name: string;
  /** Up to the query. */
  readonly path: string;
  readonly revision: string;
  readonly position: Position;
  /** Has the message at this offset shown whole. */
  open(at: number): void;
}

const placeOf = (hits: readonly Hit[], current: Search['current']): number =>
  hits.findIndex(({ at, nth }) => at === current?.at && nth === current.nth);

/** A search of a whole view. Typing moves nothing: only choosing a match does. */
export function useFinder({ name, path, revision, position, open }: Options): Finder {
  const [search, setSearch] = useRemembered<Search>(name, { typed: '' });
  const typed = search.typed.trim();
  const [asked, setAsked] = useState(typed);
  const [waiting, setWaiting] = useState<1 | -1>();
  useEffect(() => {
    const timer = setTimeout(() => setAsked(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const { data, error } = useResource<SearchView>(asked ? `${path}&${new URLSearchParams({ query: asked })}` : null, {
    revision,
  });
  const found = typed === '' ? undefined : data;

  function show({ at, nth }: Hit): void {
    setSearch({ ...search, current: { at, nth }, from: search.from ?? position.here() });
    open(at);
    position.go(around(at, 'mark.current'));
  }

  // Enter may come before the answer does.
  useEffect(() => {
    if (!waiting || found?.query !== typed) return;
    const { hits } = found;
    const place = placeOf(hits, search.current);
    const hit = hits.at(place < 0 ? Math.min(0, waiting) : (place + waiting) % hits.length);
    setWaiting(undefined);
    if (hit) show(hit);
  }, [waiting, found, typed]);

  return {
    ...search,
    ...{ found, show, error: typed === '' ? undefined : error },
    type(text) {
      setWaiting(undefined);
      setSearch({ typed: text, from: text === '' ? undefined : search.from });
    },
    step: (by) => setWaiting(by),
    goBack() {
      if (search.from) position.go(search.from);
      setSearch({ typed: '' });
    },
  };
}

export function SearchBox({ finder, label }: { finder: Finder; label: string }): VNode {
  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing || !['Enter', 'Escape'].includes(event.key)) return;
    event.preventDefault();
    if (event.key === 'Escape') finder.goBack();
    else finder.step(event.shiftKey ? -1 : 1);
  }
  return (
    <input
      type="search"
      class="find"
      maxLength={1000}
      placeholder={label}
      aria-label={label}
      value={finder.typed}
      onInput={({ currentTarget }) => finder.type(currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  );
}

/** The matches, each in its surroundings. They are drawn below the messages, so that those stay where they are. */
export function Matches({ finder }: { finder: Finder }): VNode | null {
  const { found, current, from, error } = finder;
  const list = useRef<HTMLOListElement>(null);
  const place = placeOf(found?.hits ?? [], current);
  useEffect(() => {
    const row = list.current?.children[place] as HTMLElement | undefined;
    list.current?.scrollTo({ top: row ? row.offsetTop - row.offsetHeight : 0 });
  }, [place]);
  if (!found) return <Fault error={error} />;

  const { total, hits } = found;
  const count = total === 0 ? 'No match' : counted(total, 'match', 'matches');
  return (
    <section class="matches small" aria-label="Matches">
      <div class="row spread">
        <span aria-live="polite">
          {place >= 0 && `${number(place + 1)} of `}
          {count}
          {total > hits.length && `, of which the first ${hits.length} are listed`}
        </span>
        <span class="row tight">
          <Button repeats disabled={total === 0} onClick={() => finder.step(-1)}>
            Previous match
          </Button>
          <Button repeats disabled={total === 0} onClick={() => finder.step(1)}>
            Next match
          </Button>
          <Button disabled={!from} onClick={finder.goBack}>
            Back to my place
          </Button>
        </span>
      </div>
      <ol ref={list}>
        {hits.map((hit, at) => (
          <li key={`${hit.at} ${hit.nth}`}>
            {/* The buttons above step through them, so they are not 500 stops for the Tab key. */}
            <button type="button" tabIndex={-1} aria-current={at === place} onClick={() => finder.show(hit)}>
              <strong>{hit.status ? `#${hit.at + 1} ${hit.role}` : hit.role}</strong>
              <span class="clipped" dir="auto">
                {hit.before}
                <mark>{hit.match}</mark>
                {hit.after}
              </span>
              {hit.status && <StatusBadge status={hit.status} />}
            </button>
          </li>
        ))}
      </ol>
    </section>
  );
}
