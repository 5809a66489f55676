import type { ChatRequest } from '../formats/format.js';
import { formatNamed, textMessage } from '../formats/index.js';
import { type Message, spokenText } from '../messages/message.js';
import type { Services } from '../pipeline/services.js';
import { decode } from '../session/encoding.js';
import { folderOf } from '../session/session.js';
import type { Opened } from '../session/sessions.js';
import { KEPT_POINTS, type Point, pointName, pointSchema, promptSchema, type StoredPrompt } from '../session/usage.js';
import { ApiError } from '../support/api-error.js';
import { splitObject } from '../support/json.js';
import { counterFor } from '../tokens/counter.js';
import { transcriptHeadOf } from './context.js';
import type { MessageView, PromptView } from './views.js';

/** A session's records, a page at a time, so that a long chat costs no more to look at than a short one. */

export interface Page {
  readonly offset: number;
  readonly limit: number;
  /** Longer texts are clipped. */
  readonly characters: number;
}

function viewOf({ usage }: Opened, message: Message, index: number | null, { characters }: Page): MessageView {
  const text = [message.reminders, spokenText(message)].filter(Boolean).join('\n');
  return {
    number: index === null ? null : index + 1,
    role: message.role,
    text: text.slice(0, characters),
    characters: text.length,
    tokens: counterFor(usage.latest?.model ?? '').message(message),
  };
}

export async function readMessages(services: Services, opened: Opened, page: Page): Promise<MessageView[]> {
  const to = Math.min(page.offset + page.limit, transcriptHeadOf(services, opened)?.length ?? 0);
  const messages = await services.transcripts.read(opened.key, { from: page.offset, to });
  await counterFor(opened.usage.latest?.model ?? '').prepare(messages);
  return messages.map((message, at) => viewOf(opened, message, page.offset + at, page));
}

/** The newest requests, oldest first. */
export async function readPoints({ store }: Services, { key }: Opened): Promise<Point[]> {
  const names = Array.from({ length: KEPT_POINTS }, (_, at) => pointName(at));
  const texts = await store.read(folderOf(key), names);
  return texts.flatMap((text) => decode(pointSchema, text) ?? []).sort((a, b) => a.at - b.at);
}

async function promptIn({ store }: Services, key: string): Promise<StoredPrompt | undefined> {
  const [text] = await store.read(folderOf(key), ['prompt']);
  return decode(promptSchema, text);
}

async function storedPrompt(services: Services, opened: Opened): Promise<StoredPrompt> {
  const prompt = transcriptHeadOf(services, opened) && (await promptIn(services, opened.key));
  if (prompt) return prompt;
  const cause = services.settings.store.transcripts ? 'none has been forwarded yet' : 'store.transcripts is off';
  throw new ApiError(404, 'no_prompt', `No prompt is stored for this session: ${cause}.`);
}

/** The last forwarded request without its messages, which tells how the chat's model is to be asked. */
export async function lastRequest(services: Services, key: string): Promise<ChatRequest | undefined> {
  const prompt = await promptIn(services, key);
  if (!prompt) return undefined;
  const format = formatNamed(prompt.format);
  const body = format.writeBody(splitObject(prompt.fields), [textMessage('user', '.', format).json]);
  return format.readRequest(Buffer.from(body), services.settings.limits);
}

export async function readPrompt(services: Services, opened: Opened, page: Page): Promise<PromptView> {
  const { format, fields, messages: all } = await storedPrompt(services, opened);
  const parts = all.slice(page.offset, page.offset + page.limit);
  const messagesOf = async (part: string | number): Promise<Message[]> =>
    typeof part === 'string'
      ? [formatNamed(format).readMessage(part)]
      : services.transcripts.read(opened.key, { from: part, to: part + 1 });
  const messages = (await Promise.all(parts.map(messagesOf))).flat();
  await counterFor(opened.usage.latest?.model ?? '').prepare(messages);
  return {
    fields,
    length: all.length,
    messages: messages.map((message, at) => {
      const part = parts[at];
      const view = viewOf(opened, message, typeof part === 'number' ? part : null, page);
      return { ...view, json: message.json.slice(0, page.characters), jsonCharacters: message.json.length };
    }),
  };
}

/** The whole body of the last forwarded request. */
export async function readPromptBody(services: Services, opened: Opened): Promise<string> {
  const { format, fields, messages } = await storedPrompt(services, opened);
  const transcript = await services.transcripts.load(opened.key, opened.usage.shelf);
  const texts = messages.map((part) => (typeof part === 'string' ? part : (transcript[part]?.json ?? 'null')));
  return formatNamed(format).writeBody(splitObject(fields), texts);
}
