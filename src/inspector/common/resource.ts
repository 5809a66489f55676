import { useEffect, useRef, useState } from 'preact/hooks';
import { changes, type Refused, request } from './api.js';
import { useCell } from './cell.js';

const POLL_MS = 1500;
export const TYPING_MS = 150;

export interface Resource<T> {
  readonly data?: T | undefined;
  readonly error?: Refused | undefined;
}

interface Options {
  /** Ask again and again while the tab is in view. Polling also sees what other replicas store. */
  readonly live?: boolean;
  /** Ask again when this changes. */
  readonly revision?: string;
  /** A question that is posted, once typing pauses. */
  readonly body?: unknown;
}

/** What the API says at `path`. The last answer stays until the next is there, so nothing flickers. */
export function useResource<T>(path: string | null, { live = false, revision, body }: Options = {}): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path?: string }>({});
  const lastAnswer = useRef('');
  const change = useCell(changes);

  useEffect(() => {
    if (path === null) return undefined;
    const stop = new AbortController();
    let timer = setTimeout(load, body === undefined ? 0 : TYPING_MS);

    async function read(from: string): Promise<void> {
      const text = await (await request(body === undefined ? 'GET' : 'POST', from, body, stop.signal)).text();
      if (stop.signal.aborted || lastAnswer.current === from + text) return;
      lastAnswer.current = from + text;
      setState({ path: from, data: JSON.parse(text) });
    }

    async function load(): Promise<void> {
      if (path === null) return;
      if (!(live && document.hidden && lastAnswer.current)) {
        await read(path).catch((error: Refused) => {
          if (stop.signal.aborted) return;
          lastAnswer.current = '';
          setState((old) => ({ path, error, data: old.path === path && error.status !== 404 ? old.data : undefined }));
        });
      }
      if (live && !stop.signal.aborted) timer = setTimeout(load, POLL_MS);
    }

    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, live, revision, change, JSON.stringify(body)]);

  // Another page of the same list may stand in for a moment, but not another thing's data.
  return state.path?.split('?')[0] === path?.split('?')[0] ? state : {};
}
