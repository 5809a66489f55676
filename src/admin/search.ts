/** Search in the whole texts of a session's transcript or last prompt. */

import { type Message, spokenText } from '../messages/message.js';
import type { Services } from '../pipeline/services.js';
import { openPrompt } from '../session/last-prompt.js';
import type { Opened } from '../session/sessions.js';
import { MOST_MATCHES, matchesIn } from '../support/find.js';
import { joinObject } from '../support/json.js';
import { eachPaced } from '../support/pace.js';
import { asidesOf } from './asides.js';
import { readTranscript, requireSent } from './reading.js';
import { presencesOf, requestIn } from './sent.js';
import type { Hit, SearchView } from './views.js';

/** `json` is the last prompt with each message as it was written. */
export type Searched = 'messages' | 'prompt' | 'json';

const AROUND = { before: 30, after: 120 } as const;

interface Source extends Pick<Hit, 'at' | 'role' | 'status'> {
  /** In the order in which the inspector shows them, so that it numbers the matches alike. */
  readonly texts: readonly string[];
}

function sourcesOf(messages: readonly Message[], searched: Searched): Source[] {
  const textsOf = (message: Message): string[] =>
    searched === 'json'
      ? [message.json]
      : [message.name ?? '', ...asidesOf(message).map(({ text }) => text), spokenText(message)];
  return messages.map((message, at) => ({ at, role: message.role, texts: textsOf(message) }));
}

async function sourcesIn(services: Services, opened: Opened, searched: Searched): Promise<Source[]> {
  if (searched === 'messages') {
    const transcript = await readTranscript(services, opened);
    const presences = presencesOf(await openPrompt(services, opened), opened, transcript);
    return sourcesOf(transcript, searched).map((source, at) => ({ ...source, status: presences[at]?.status }));
  }
  const { fields = {}, messages = [] } = (await requestIn(await requireSent(services, opened))) ?? {};
  return [{ at: -1, role: 'fields', texts: [joinObject(fields)] }, ...sourcesOf(messages, searched)];
}

export async function search(
  services: Services,
  opened: Opened,
  query: string,
  searched: Searched,
): Promise<SearchView> {
  const hits: Hit[] = [];
  let total = 0;
  await eachPaced(await sourcesIn(services, opened, searched), ({ texts, ...source }) => {
    const matches = texts.flatMap((text) => matchesIn(text, query).map((match) => ({ text, ...match })));
    total += matches.length;
    for (const [nth, { text, from, to }] of matches.slice(0, MOST_MATCHES - hits.length).entries()) {
      const before = text.slice(Math.max(0, from - AROUND.before), from).replace(/^[\udc00-\udfff]/, '');
      const after = text.slice(to, to + AROUND.after).replace(/[\ud800-\udbff]$/, '');
      hits.push({
        ...source,
        nth,
        before: from > AROUND.before ? `…${before}` : before,
        match: text.slice(from, to),
        after,
      });
    }
  });
  return { query, total, hits };
}
