/**
 * Messages that a person has left out. Plans, searches and summaries get a transcript with a blank in the place of each,
 * so none of them can pass its text on. A blank has its message's fingerprint, so all that is stored still finds its place.
 */

import { type Chapter, isByHand } from '../compaction/chapter.js';
import { formatNamed, textMessage } from '../formats/index.js';
import type { Conversation } from '../messages/conversation.js';
import { locate, namedHash, readHash } from '../messages/fingerprint.js';
import type { Message, Transcript } from '../messages/message.js';
import { outlineOf, widen } from '../messages/outline.js';
import { overlaps } from '../messages/range.js';
import type { LeftOut, Session } from './session.js';

const BLANK = '[This message is left out.]';

/** Where they stand in this transcript, each with the rest of its round, since a call goes with its results. */
export function leftOutIn({ leftOut = [] }: Pick<Session, 'leftOut'>, transcript: Transcript): LeftOut[] {
  return leftOut.flatMap((mark) => {
    // The same call or result may stand in other rounds, so the message alone counts only if its round has changed.
    const [found] = locate(transcript, mark.round ? [mark.round, mark] : [mark]);
    return found ? { ...mark, ...widen(found, outlineOf(transcript).cuts, transcript.length) } : [];
  });
}

/** What a blank says. A round needs a message only where it ends a turn, so that roles still alternate. */
function textAt(transcript: Transcript, index: number, { from, to }: LeftOut): string {
  const [{ role, lead, calls }, { turns }] = [transcript[index] as Message, outlineOf(transcript)];
  if (index > from) return '';
  if (role === 'user') return [index === turns[0] ? lead : '', BLANK].filter(Boolean).join('\n');
  return role === 'assistant' && (calls.length === 0 || transcript[to]?.role === 'user') ? BLANK : '';
}

/** It is written anew, so that no unknown field keeps the text. Words after a result may share its wire object. */
function saying(message: Message, text: string, followsResult: boolean): Message {
  const [format, { role }] = [formatNamed(message.format), message];
  if (text === '') return { ...textMessage('user', BLANK, format), role, text };
  if (!followsResult || role !== 'user') return textMessage(role, text, format);
  const shortened = { text, arguments: [], keepsMedia: false, keepsReasoning: false };
  return format.readMessage(format.writeMessage({ role, message, shortened, tokens: 0 }));
}

/** Much is kept for each message, so a blank must be the same object at every request. */
const blanks = new WeakMap<Message, { readonly recipe: string; readonly blank: Message }>();

function blankAt(transcript: Transcript, index: number, mark: LeftOut): Message {
  const message = transcript[index] as Message;
  const text = textAt(transcript, index, mark);
  const [recipe, known] = [`${mark.atMs} ${text}`, blanks.get(message)];
  if (known?.recipe === recipe) return known.blank;
  const leftOut = { atMs: mark.atMs, named: namedHash(message), read: readHash(message) };
  const blank = { ...saying(message, text, transcript[index - 1]?.role === 'tool'), hash: message.hash, leftOut };
  blanks.set(message, { recipe, blank });
  return blank;
}

/** The transcript with its blanks, but for the message at `spared`. The same list if it needs none. */
export function withBlanks(session: Pick<Session, 'leftOut'>, transcript: Transcript, spared = -1): Transcript {
  const marks = leftOutIn(session, transcript).filter(({ from }) => from !== spared && !transcript[from]?.leftOut);
  if (marks.length === 0) return transcript;
  const blanked = [...transcript];
  for (const mark of marks) {
    for (let index = mark.from; index < mark.to; index++) blanked[index] = blankAt(transcript, index, mark);
  }
  return blanked;
}

/** What a prompt may be made from. The latest user message always goes. `whole` may begin with more messages. */
export function forPrompt(session: Session, conversation: Conversation, whole = conversation.transcript): Conversation {
  if (!session.leftOut?.length) return conversation;
  const blanked = withBlanks(session, whole, outlineOf(whole).turns.at(-1));
  const transcript = conversation.transcript.map((message, at, { length }) => {
    const same = blanked[whole.length - length + at];
    return same?.leftOut ? same : message;
  });
  return { ...conversation, transcript };
}

/** Whether it still holds the text of a message that has been left out since it was made. */
export function holdsLeftOut(session: Pick<Session, 'leftOut'>, transcript: Transcript): boolean {
  return withBlanks(session, transcript) !== transcript;
}

/** Names the messages that a text which is made from this transcript lacks. */
export function blanksIn(transcript: Transcript): number[] {
  return [...new Set(transcript.flatMap(({ leftOut }) => leftOut?.atMs ?? []))];
}

/** The ids of the summaries whose writer read a message that is now left out: in their range, or in the chat's prompt. */
export function writtenFromLeftOut(session: Session, transcript: Transcript): Set<string> {
  const marks = leftOutIn(session, transcript);
  const hasRead = (summary: Chapter, mark: LeftOut): boolean =>
    !summary.lacks?.includes(mark.atMs) && (overlaps(summary, mark) || mark.from <= (summary.saw?.length ?? -1));
  const summaries = marks.length > 0 ? locate(transcript, session.chapters) : [];
  return new Set(summaries.flatMap((summary) => (marks.some((mark) => hasRead(summary, mark)) ? summary.id : [])));
}

/**
 * The session after a person's change, with no such summary in use. The model's go, and a person's become drafts. What a
 * person writes or approves while a message is left out is theirs to decide.
 */
export function screened(session: Session, transcript: Transcript, isDecided: (summary: Chapter) => boolean): Session {
  if (!session.leftOut?.length) return session;
  const lacks = session.leftOut.map(({ atMs }) => atMs);
  const chapters = session.chapters.map((one) => (isByHand(one) && isDecided(one) ? { ...one, lacks } : one));
  const ids = writtenFromLeftOut({ ...session, chapters }, transcript);
  const asDraft = (summary: Chapter): Chapter[] => (isByHand(summary) ? [{ ...summary, draft: true }] : []);
  return { ...session, chapters: chapters.flatMap((summary) => (ids.has(summary.id) ? asDraft(summary) : summary)) };
}
