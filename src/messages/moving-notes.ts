/**
 * Finds the notes that a client puts in the user role near the end of a chat, and moves on with every turn. Their
 * wording says nothing, so a request is compared with the one before: a note is text that has appeared among messages
 * already seen, or that has gone from among them. Nothing is ever taken from the earlier request into this one.
 */

import type { Conversation, Note } from './conversation.js';
import { type Message, withNoteAside } from './message.js';

/** How many messages from the end a note is looked for. */
const DEEPEST_NOTE = 32;
/** Lore entries come and go, so several texts are known again. */
const KNOWN_NOTES = 16;

/** The user messages, if any, that follow one message of another role. */
export interface Run {
  /** That message's hash. */
  readonly after: string;
  readonly from: number;
  readonly messages: readonly Message[];
}

/** What is remembered of a request's end, to compare the next one with. */
export interface Ending {
  /** For each run, the texts as they were sent, and what is left of each without notes. */
  readonly runs: readonly {
    readonly after: string;
    readonly sent: readonly string[];
    readonly said: readonly string[];
  }[];
  /** Texts that have proved to be notes, oldest first. */
  readonly notes: readonly string[];
}

type SeenRun = Ending['runs'][number];

const textsOf = ({ messages }: Run): string[] => messages.map(({ text }) => text.trim());
const areEqual = (a: readonly string[], b: readonly string[]): boolean =>
  a.length === b.length && a.every((text, at) => text === b[at]);

/** The runs at a transcript's end. A last message of another role starts none, since it may be a prefill. */
export function lastRuns(transcript: readonly Message[]): Run[] {
  const runs: { after: string; from: number; messages: Message[] }[] = [];
  for (let at = Math.max(0, transcript.length - DEEPEST_NOTE); at < transcript.length; at++) {
    const message = transcript[at] as Message;
    if (message.role === 'user') runs.at(-1)?.messages.push(message);
    else if (at < transcript.length - 1) runs.push({ after: message.hash, from: at + 1, messages: [] });
  }
  return runs;
}

/** What `whole` holds before and after `part`, where white space sets them apart. Undefined unless it holds `part`. */
function around(whole: string, part: string): [string, string] | undefined {
  const at = whole.endsWith(part) ? whole.length - part.length : whole.indexOf(part);
  if (part === '' || at < 0) return undefined;
  const [before, after] = [whole.slice(0, at), whole.slice(at + part.length)];
  return /\S/.test(before.slice(-1) + after.slice(0, 1)) ? undefined : [before.trim(), after.trim()];
}

/** What each text says, going by an earlier sight of its run, and the notes that this shows. Undefined after an edit. */
function compared(texts: readonly string[], seen: SeenRun): { said: string[]; notes: string[] } | undefined {
  const open = seen.said.filter(Boolean).sort((a, b) => b.length - a.length);
  const wasEmpty = open.length === 0;
  const notes: string[] = [];
  const said = texts.map((text) => {
    const old = open.includes(text) ? text : open.find((old) => around(text, old) ?? around(old, text));
    if (old === undefined) return '';
    open.splice(open.indexOf(old), 1);
    notes.push(...(around(text, old) ?? around(old, text) ?? []));
    return old.length < text.length ? old : text;
  });
  if (!wasEmpty && texts.length > 0 && !said.some(Boolean)) return undefined;
  return { said, notes: [...notes, ...open, ...texts.filter((_, at) => said[at] === '')].filter(Boolean) };
}

/** What each text of a new run says without the notes that are known. All are kept if nothing else would be left. */
function withoutKnown(texts: readonly string[], notes: readonly string[]): readonly string[] {
  const strip = (text: string, note: string): string => {
    const sides = around(text, note);
    return sides?.includes('') ? sides.join('') : text;
  };
  const longestFirst = notes.toSorted((a, b) => b.length - a.length);
  const said = texts.map((text) => longestFirst.reduce(strip, text));
  return said.some(Boolean) ? said : texts;
}

export function firstEnding(runs: readonly Run[]): Ending {
  return { runs: runs.map((run) => ({ after: run.after, sent: textsOf(run), said: textsOf(run) })), notes: [] };
}

/** The ending of a request that has `added` more runs than `earlier` had. Undefined if it is another chat's. */
export function nextEnding(runs: readonly Run[], earlier: Ending, added: number): Ending | undefined {
  const offset = earlier.runs.length + added - runs.length;
  const known = [...earlier.notes];
  let edits = 0;
  const settled = runs.map((run, at) => {
    const [seen, texts] = [earlier.runs[at + offset], textsOf(run)];
    if (!seen) return undefined;
    // What stays in its place while the chat goes on is no note, whatever it was taken for.
    if (areEqual(texts, seen.sent)) return added > 0 ? texts : seen.said;
    // The latest messages are the user's to change until there is a reply.
    if (at === runs.length - 1 && added === 0) return undefined;
    const found = seen.after === run.after ? compared(texts, seen) : undefined;
    if (found) known.push(...found.notes);
    else edits++;
    return found?.said;
  });
  if (edits > 1) return undefined;
  const notes = [...new Set(known.reverse())].slice(0, KNOWN_NOTES).reverse();
  return {
    runs: runs.map((run, at) => ({
      after: run.after,
      sent: textsOf(run),
      said: settled[at] ?? withoutKnown(textsOf(run), notes),
    })),
    notes,
  };
}

/** The conversation with the notes that `ending` shows taken out of its transcript. They are all still sent. */
export function withNotesApart(conversation: Conversation, runs: readonly Run[], ending: Ending): Conversation {
  if (ending.runs.every(({ sent, said }) => areEqual(sent, said))) return conversation;
  const saidAt = new Map(
    runs.flatMap(({ from }, at) => ending.runs[at]?.said.map((said, n) => [from + n, said]) ?? []),
  );
  const start = runs[0]?.from ?? 0;
  const transcript = conversation.transcript.slice(0, start);
  const notes: Note[] = conversation.notes.filter(({ at }) => at < start);
  for (let index = start; index <= conversation.transcript.length; index++) {
    const at = transcript.length;
    notes.push(...conversation.notes.filter((note) => note.at === index).map((note) => ({ ...note, at })));
    const message = conversation.transcript[index];
    if (!message) break;
    const said = saidAt.get(index);
    if (said === undefined || said === message.text.trim() || (said === '' && message.media.length > 0)) {
      transcript.push(message);
    } else if (said === '') {
      notes.push({ at, message });
    } else {
      const joined = around(message.text.trim(), said)?.join('\n').trim() ?? '';
      transcript.push(withNoteAside(message, said, joined));
      notes.push({ at, message, joined });
    }
  }
  return { ...conversation, transcript, notes };
}
