import { useEffect, useRef, useState } from 'preact/hooks';
import { changes, Refused, request } from './api.js';
import { useCell } from './cell.js';

const POLL_MS = 1500;
export const TYPING_MS = 150;

export interface Resource<T> {
  readonly data?: T | undefined;
  readonly error?: Refused | undefined;
  /** Pleat does not answer, which is no `error` of this resource alone. */
  readonly isUnreachable?: boolean;
  /** Where the data was read, and after how many of this page's changes. */
  readonly path?: string;
  readonly change?: number | undefined;
}

interface Options {
  /** Ask again and again while the tab is in view. Polling also sees what other replicas store. */
  readonly live?: boolean;
  /** Ask again when this changes. */
  readonly revision?: string;
  /** A question that is posted, once typing pauses. */
  readonly body?: unknown;
}

/**
 * What the API says at `path`. The last answer stays until the next is there, so nothing flickers. A question is asked
 * until Pleat answers or refuses it, so every view comes back by itself after a restart.
 */
export function useResource<T>(path: string | null, { live = false, revision, body }: Options = {}): Resource<T> {
  const [state, setState] = useState<Resource<T>>({});
  const lastAnswer = useRef('');
  const change = useCell(changes);

  useEffect(() => {
    if (path === null) return undefined;
    const stop = new AbortController();
    let timer = setTimeout(load, body === undefined ? 0 : TYPING_MS);

    async function read(from: string): Promise<void> {
      const text = await (await request(body === undefined ? 'GET' : 'POST', from, body, stop.signal)).text();
      const answer = `${change} ${from} ${text}`;
      if (stop.signal.aborted || lastAnswer.current === answer) return;
      lastAnswer.current = answer;
      setState({ path: from, change, data: JSON.parse(text) });
    }

    /** Gives whether it is worth asking again. */
    function fail(from: string, thrown: unknown): boolean {
      // Anything else is an answer that broke off.
      const error = thrown instanceof Refused && thrown.status !== 0 ? thrown : undefined;
      lastAnswer.current = '';
      setState((old) => {
        const kept = old.path === from && error?.status !== 404 ? old : undefined;
        return { path: from, change: kept?.change, data: kept?.data, error, isUnreachable: !error };
      });
      return !error || error.status >= 500;
    }

    async function load(): Promise<void> {
      if (path === null) return;
      const isPaused = live && document.hidden && lastAnswer.current !== '';
      const isOwed = !isPaused && (await read(path).catch((thrown) => !stop.signal.aborted && fail(path, thrown)));
      if ((live || isOwed) && !stop.signal.aborted) timer = setTimeout(load, POLL_MS);
    }

    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, live, revision, change, JSON.stringify(body)]);

  // Another page of the same list may stand in for a moment, but not another thing's data.
  return state.path?.split('?')[0] === path?.split('?')[0] ? state : {};
}
