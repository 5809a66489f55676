import type { ChatRequest } from '../formats/format.js';
import { type Message, spokenText } from '../messages/message.js';
import type { Services } from '../pipeline/services.js';
import { decode } from '../session/encoding.js';
import { openPrompt } from '../session/last-prompt.js';
import { folderOf } from '../session/session.js';
import type { Opened } from '../session/sessions.js';
import { entriesOf, isInPlace, matched } from '../session/statuses.js';
import { KEPT_POINTS, type Point, pointName, pointSchema } from '../session/usage.js';
import { ApiError } from '../support/api-error.js';
import { joinObject } from '../support/json.js';
import { type Counter, counterFor } from '../tokens/counter.js';
import { asidesOf } from './asides.js';
import { storedHeadOf } from './context.js';
import { presencesOf, readSent, requestIn, type Sent } from './sent.js';
import type { MessageView, PromptView, TranscriptMessageView } from './views.js';

/** A session's records, a page at a time, so that the browser never gets more of a long chat than of a short one. */

export interface Page {
  readonly offset: number;
  readonly limit: number;
  /** Longer texts are clipped. */
  readonly characters: number;
}

function viewOf(message: Message, index: number | undefined, counter: Counter, page: Page): MessageView {
  const clipped = (text: string): Pick<MessageView, 'text' | 'characters'> => ({
    text: text.slice(0, page.characters),
    characters: text.length,
  });
  return {
    number: index === undefined ? null : index + 1,
    role: message.role,
    name: message.name || null,
    ...clipped(spokenText(message)),
    asides: asidesOf(message).map(({ kind, text }) => ({ kind, ...clipped(text) })),
    tokens: counter.message(message),
  };
}

async function pageOf(
  { usage }: Opened,
  all: readonly Message[],
  { offset, limit }: Page,
): Promise<[Message[], Counter]> {
  const [messages, counter] = [all.slice(offset, offset + limit), counterFor(usage.latest?.model ?? '')];
  await counter.prepare(messages);
  return [messages, counter];
}

export const readTranscript = (services: Services, opened: Opened): Promise<readonly Message[]> =>
  services.transcripts.load(opened.key, storedHeadOf(services, opened));

export async function readMessages(services: Services, opened: Opened, page: Page): Promise<TranscriptMessageView[]> {
  const [transcript, prompt] = await Promise.all([readTranscript(services, opened), openPrompt(services, opened)]);
  const [messages, counter] = await pageOf(opened, transcript, page);
  const presences = presencesOf(prompt, opened, transcript).slice(page.offset, page.offset + page.limit);
  return presences.map((presence, at) => ({
    ...viewOf(messages[at] as Message, page.offset + at, counter, page),
    ...presence,
  }));
}

/** The newest requests, oldest first. */
export async function readPoints({ store }: Services, { key }: Opened): Promise<Point[]> {
  const names = Array.from({ length: KEPT_POINTS }, (_, at) => pointName(at));
  const texts = await store.read(folderOf(key), names);
  return texts.flatMap((text) => decode(pointSchema, text) ?? []).sort((a, b) => a.at - b.at);
}

export async function requireSent(services: Services, opened: Opened): Promise<Sent & { readonly body: string }> {
  const sent = storedHeadOf(services, opened) && (await readSent(services, opened));
  if (sent?.body !== undefined) return { ...sent, body: sent.body };
  const missing = sent ? 'it was damaged, and the next request replaces it' : 'none has been forwarded yet';
  const cause = services.settings.store.transcripts ? missing : 'store.transcripts is off';
  throw new ApiError(404, 'no_prompt', `No prompt is stored for this session: ${cause}.`);
}

/** The last forwarded request, which tells how the chat's model is to be asked. */
export async function lastRequest(services: Services, key: string): Promise<ChatRequest | undefined> {
  const opened = await services.sessions.open(key);
  return opened && requestIn(await readSent(services, opened));
}

export async function readPrompt(services: Services, opened: Opened, page: Page): Promise<PromptView> {
  const sent = await requireSent(services, opened);
  const { fields = {}, messages: all = [] } = (await requestIn(sent)) ?? {};
  const inPlace = entriesOf(sent.ledger).filter(({ status }) => isInPlace(status));
  const entries = matched(all, inPlace);
  const [messages, counter] = await pageOf(opened, all, page);
  return {
    fields: joinObject(fields),
    serverStatus: sent.serverStatus,
    offset: page.offset,
    length: all.length,
    messages: messages.map((message, at) => ({
      ...viewOf(message, entries[page.offset + at]?.index, counter, page),
      json: message.json.slice(0, page.characters),
      jsonCharacters: message.json.length,
    })),
  };
}
