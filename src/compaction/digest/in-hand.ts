import { answersIn, type Message } from '../../messages/message.js';
import { outlineOf } from '../../messages/outline.js';
import type { Range } from '../../messages/range.js';
import { wordsOf } from '../../search/terms.js';
import { derived } from '../../support/derived.js';
import { notesOn } from './notes.js';
import { isSamePath, nameOf } from './shell.js';
import { anyOf, ends } from './text.js';
import { writtenPlan } from './todos.js';
import type { Entry } from './work.js';

export interface NamedFile extends Entry {
  readonly path: string;
  /** It is written for people, and so is likely to say what the work must achieve. */
  readonly isDocument: boolean;
}

/** What an agent cannot go on without. It is empty for a chat that calls no tools. */
export interface InHand {
  /** The request that set the task, then the newest of those that added to it. */
  readonly requests: readonly Entry[];
  /** The newest that a call set, and the newest in prose. */
  readonly plans: readonly (Entry & { readonly isCall: boolean })[];
  /** Short files that the requests name, documents first. */
  readonly files: readonly NamedFile[];
  /** The requests of the tasks before it, oldest first. */
  readonly earlier: readonly Entry[];
}

const NOTHING: InHand = { requests: [], plans: [], files: [], earlier: [] };
/** A turn with fewer rounds of calls looked something up, and was no task. */
const TASK_ROUNDS = 3;
const MOST_TURNS = 50;
const MOST_ADDITIONS = 3;
const MOST_FILES = 6;
const SHORT_FILE = { document: 8000, other: 2500 } as const;
const REPLY_CHARACTERS = 200;
const GOES_ON = new RegExp(
  `^${anyOf('yes yep sure do_(?:it|that|so)')}\\b|\\b${anyOf(`continue proceed resume go_(?:on|ahead) carry_on
  keep_(?:going|on) try_again retry remaining the_rest next_(?:step|one) finish still`)}\\b`,
  'i',
);
/** A question with which an assistant closes its work, and does not wait for an answer. */
const OFFER = /\b(?:else|anything|would you like|want me)\b[^.?]*\?$/i;
const DOCUMENT = /\.(?:md|mdx|txt|rst|adoc)$/i;
/** What clients put around a file that is read, and before each of its lines. */
const WRAPPING = /^(?:<(path|type)>.*<\/\1>|<\/?(?:file|content)>|\(End of file.*\))$/;
const LINE_NUMBER = /^ *\d+(?:[:|→] ?|\t)/;

const indexesOf = ({ from, to }: Range): number[] => Array.from({ length: to - from }, (_, offset) => from + offset);
const isBare = (text: string): boolean => text.length <= REPLY_CHARACTERS && wordsOf(text).length <= 1;

function callRounds(transcript: readonly Message[], { from, to }: Range): number {
  return transcript.slice(from, to).filter(({ calls }) => calls.length > 0).length;
}

function plansIn(transcript: readonly Message[], range: Range): InHand['plans'] {
  const rounds = indexesOf(range).filter((at) => transcript[at]?.role === 'assistant');
  const set = rounds.flatMap((at) => notesOn(transcript[at]).actions.flatMap(({ plan }) => (plan ? { plan, at } : [])));
  const written = rounds.flatMap((at) => {
    const plan = writtenPlan(transcript[at] as Message);
    return plan ? { ...plan, at, isCall: false } : [];
  });
  const listed = set.slice(-1).map(({ plan, at }) => {
    const text = plan.map(({ text, done }) => `[${done ? 'x' : ' '}] ${text}`).join('\n');
    return { text, at, isCall: true };
  });
  const prose = written.findLast(({ isAnnounced }) => isAnnounced) ?? written.at(-1);
  return [...listed, ...(prose ? [prose] : [])];
}

/** Whether the user message that follows `turn` goes on with its work, and sets no new task. */
function goesOn(transcript: readonly Message[], turn: Range): boolean {
  const [last, next] = [transcript[turn.to - 1], transcript[turn.to]?.text.trim() ?? ''];
  if (last?.role !== 'assistant' || writtenPlan(last)) return true;
  if (plansIn(transcript, turn).some(({ isCall, text }) => isCall && text.includes('[ ]'))) return true;
  const close = last.text.trimEnd().slice(-REPLY_CHARACTERS);
  const asks = /[?？]$/.test(close) && !OFFER.test(close);
  return next.length <= REPLY_CHARACTERS && (asks || isBare(next) || GOES_ON.test(next));
}

/** The place, among `turns`, of the one that set the task in hand. */
function taskStart(transcript: readonly Message[], turns: readonly Range[]): number {
  let start = turns.length - 1;
  for (const [place, turn] of [...turns.entries()].slice(-MOST_TURNS, -1).reverse()) {
    if (!goesOn(transcript, turn)) break;
    if (callRounds(transcript, turn) >= TASK_ROUNDS || plansIn(transcript, turn).length > 0) start = place;
  }
  return start;
}

function withoutWrapping(result: string): string {
  const lines = result.split(/\r?\n/).filter((line) => line.trim() !== '' && !WRAPPING.test(line));
  const isNumbered = lines.filter((line) => LINE_NUMBER.test(line)).length >= 0.8 * lines.length;
  return (isNumbered ? lines.map((line) => line.replace(LINE_NUMBER, '')).filter(Boolean) : lines).join('\n');
}

/** Of each file that `request` names, the fullest read. Code that has been changed since is of no use. */
function filesNamedIn(request: string, transcript: readonly Message[], rounds: readonly number[]): NamedFile[] {
  const words = new Set(request.toLowerCase().match(/[\p{L}\p{N}_-]+(?:\.[\p{L}\p{N}_-]+)*/gu));
  const isNamed = (path: string): boolean =>
    [nameOf(path), nameOf(path).replace(DOCUMENT, '')].some((name) => words.has(name.toLowerCase()));
  let files: (NamedFile & { isChanged?: boolean })[] = [];
  for (const round of rounds) {
    for (const [place, { reads, changes, removes }] of notesOn(transcript[round]).actions.entries()) {
      const changed = [...changes, ...removes];
      for (const file of files) file.isChanged ||= changed.some((path) => isSamePath(path, file.path));
      const path = reads.find(isNamed);
      const [at = -1] = (path && [...answersIn(transcript, round)].find(([, answered]) => answered === place)) || [];
      const result = transcript[at];
      if (!path || !result || notesOn(result).outcome?.refusal) continue;
      const isDocument = DOCUMENT.test(path);
      if (result.text.length > SHORT_FILE[isDocument ? 'document' : 'other']) continue;
      const [text, known] = [withoutWrapping(result.text), files.find((file) => isSamePath(file.path, path))];
      if (known && !known.isChanged && known.text.length > text.length) continue;
      files = [...files.filter((file) => file !== known), { path, text, at, isDocument }];
    }
  }
  return files
    .filter(({ isDocument, isChanged, text }) => text !== '' && (isDocument || !isChanged))
    .sort((a, b) => Number(b.isDocument) - Number(a.isDocument) || a.text.length - b.text.length)
    .slice(0, MOST_FILES);
}

function find(transcript: readonly Message[]): InHand {
  const outline = outlineOf(transcript);
  if (outline.turns.length === 0 || !transcript.some(({ calls }) => calls.length > 0)) return NOTHING;
  const turns = outline.turns.map((from, place) => ({ from, to: outline.turns[place + 1] ?? transcript.length }));
  const start = taskStart(transcript, turns);
  const task = { from: turns[start]?.from ?? 0, to: transcript.length };
  const requestOf = ({ from }: Range): Entry => ({ text: transcript[from]?.text.trim() ?? '', at: from });
  const [first, ...later] = turns.slice(start).map(requestOf);
  if (!first || callRounds(transcript, task) === 0) return NOTHING;
  const requests = [first, ...later.filter(({ text }) => !isBare(text)).slice(-MOST_ADDITIONS)];
  const said = requests.map(({ text }) => ends(text, 6000, 2000)).join('\n');
  return {
    requests,
    plans: plansIn(transcript, task),
    files: filesNamedIn(said, transcript, outline.rounds),
    earlier: turns
      .slice(0, start)
      .filter((turn) => callRounds(transcript, turn) >= TASK_ROUNDS)
      .map(requestOf)
      .filter(({ text }) => !isBare(text)),
  };
}

/** One request asks for it at every fold that it tries. */
export const inHandOf = derived<Message, InHand>(NOTHING, (_, transcript) => find(transcript));

/** The part of it that is out of the model's view. */
export function hiddenPart({ requests, plans, files, earlier }: InHand, isHidden: (at: number) => boolean): InHand {
  const hidden = <T extends Entry>(entries: readonly T[]): T[] => entries.filter(({ at }) => isHidden(at));
  return { requests: hidden(requests), plans: hidden(plans), files: hidden(files), earlier: hidden(earlier) };
}
