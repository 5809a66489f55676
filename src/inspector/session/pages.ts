import { useEffect, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { Searched } from '../../admin/search.js';
import type { MessageView } from '../../admin/views.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { read } from '../common/api.js';
import { report } from '../common/notices.js';
import { type Resource, useResource } from '../common/resource.js';
import { pathOf } from './figures.js';
import { type Finder, useFinder } from './finder.js';
import { PAGE, type Place, type Position, usePosition, useRemembered } from './place.js';

/** Asks the API not to clip. */
const WHOLE = `limit=1&characters=${2 ** 30}`;

interface Options<Data, Item> {
  readonly session: SessionView;
  readonly view: 'messages' | 'prompt';
  readonly searched: Searched;
  /** Longer texts are clipped. */
  readonly characters: number;
  readonly total: number;
  readonly first: Place;
  pageIn(data: Data): { readonly offset: number; readonly messages: readonly Item[] };
}

export interface Pages<Data, Item> extends Resource<Data> {
  readonly position: Position;
  readonly finder: Finder;
  /** Those of the page, each with its offset, and whole if it has been opened. */
  readonly shown: readonly (readonly [at: number, message: Item])[];
  open(at: number): void;
}

/** That of its longest text. */
function lengthOf(message: (MessageView & { readonly jsonCharacters?: number }) | undefined): number {
  const parts = message ? [message, ...message.asides] : [];
  return Math.max(message?.jsonCharacters ?? 0, ...parts.map(({ characters }) => characters));
}

/** The client may have edited the message since it was read whole. */
const isWholeOf = (whole: MessageView | undefined, { text, characters, tokens }: MessageView): boolean =>
  whole?.characters === characters && whole.tokens === tokens && whole.text.startsWith(text);

/** A list of messages to read: its page, the reader's place in it, and the search. */
export function usePages<Data, Item extends MessageView>(options: Options<Data, Item>): Pages<Data, Item> {
  const { session, view, searched, characters, total, first, pageIn } = options;
  const [path, { revision }] = [`${pathOf(session)}/${view}`, session];
  const position = usePosition(`${path} place`, total, first, view === 'messages');
  const query = `offset=${position.offset}&limit=${PAGE}&characters=${characters}`;
  const { data, error } = useResource<Data>(`${path}?${query}`, { revision });
  const page = data && pageIn(data);

  const [opened, setOpened] = useRemembered<readonly number[]>(`${path} opened`, []);
  const open = (at: number): void => setOpened([...new Set([...opened, at])]);
  const wanted = opened.filter((at) => lengthOf(page?.messages[at - page.offset]) > characters);
  const [wholes, setWholes] = useState(new Map<number, Item | undefined>());
  const known = useMemo(() => new Map<number, Item | undefined>(), [revision]);
  useEffect(() => {
    let isCurrent = true;
    const readWhole = async (at: number): Promise<unknown> =>
      known.has(at) || known.set(at, pageIn(await read<Data>('GET', `${path}?offset=${at}&${WHOLE}`)).messages[0]);
    const reading = Promise.all(wanted.map(readWhole)).then(() => {
      if (isCurrent && wanted.length > 0) setWholes(new Map(known));
    });
    report(reading);
    return () => {
      isCurrent = false;
    };
  }, [wanted.join(), known]);

  const searchPath = `${pathOf(session)}/search?in=${searched}`;
  const finder = useFinder({ name: `${path} search`, path: searchPath, revision, position, open });
  const isDrawn = page?.offset === position.offset && wanted.every((at) => wholes.has(at));
  useLayoutEffect(() => position.follow(), [data, finder.found === undefined]);
  useLayoutEffect(() => (isDrawn ? position.settle() : undefined), [isDrawn, wholes, position.place]);

  const shown = (page?.messages ?? []).map((message, place) => {
    const at = (page?.offset ?? 0) + place;
    const whole = wholes.get(at);
    return [at, whole && isWholeOf(whole, message) ? whole : message] as const;
  });
  return { data, error, position, finder, shown, open };
}
