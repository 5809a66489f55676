import { once } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { type Head, headersOf, type Responder } from '../pipeline/responder.js';

export function responseOf({ status, headers }: Head, body: ConstructorParameters<typeof Response>[0]): Response {
  const pairs = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response([204, 205, 304].includes(status) ? null : body, { status, headers: pairs });
}

/** Gives the reply to `respond` as soon as it begins. `hangUp` is aborted if its reader cancels. */
export function responderOf(respond: (response: Response) => void, hangUp: AbortController): Responder {
  let own: Head['headers'] = {};
  const withOwn = ({ status, headers }: Head): Head => ({ status, headers: { ...headers, ...own } });
  return {
    report(activity) {
      own = headersOf(activity);
    },
    send: (head, body) => respond(responseOf(withOwn(head), body)),
    openStream(head) {
      const stream = new PassThrough().once('close', () => stream.readableEnded || hangUp.abort());
      respond(responseOf(withOwn(head), Readable.toWeb(stream) as ReadableStream));
      return {
        write: async (text) => void (stream.write(text) || (await once(stream, 'drain', { signal: hangUp.signal }))),
        end: (text) => void stream.end(text),
        // A stream that fails drops what is unread, and the error's event says more than a broken connection would.
        abort: (text) => void (hangUp.signal.aborted ? stream.destroy(hangUp.signal.reason) : stream.end(text)),
      };
    },
  };
}
