import type { Chapter } from '../compaction/chapter.js';
import { lineOf } from '../compaction/fact-line.js';
import { conversationOf } from '../messages/conversation.js';
import { locate } from '../messages/fingerprint.js';
import { callAnswered, type Message, spokenText } from '../messages/message.js';
import { label, outerFirst } from '../messages/range.js';
import type { Opened } from '../session/sessions.js';
import { ASIDE_LABELS, asidesOf } from './asides.js';
import type { Presence } from './sent.js';
import { NOTE_STOOD_HERE, wordsFor } from './status-words.js';

const SPEAKERS = {
  system: 'System',
  user: 'User',
  assistant: 'Assistant',
  tool: 'Tool result',
  other: 'Other',
} as const;

/** One line that no renderer takes for markup. */
const inline = (text: string): string => text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>&#|~!$]/g, '\\$&');

/** In a fence that the text cannot close, so that its HTML, images and headings stay text. */
function block(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}

/** A summary's story, facts and state. */
export function textOfSummary({ story, facts, state }: Chapter): string {
  const notes = facts.map((fact) => `- ${lineOf(fact)}`).join('\n');
  return [story, notes, state].filter(Boolean).join('\n\n');
}

function chapterSection(chapter: Chapter): string[] {
  const { kind, title, origin, draft, model } = chapter;
  return [
    `### ${kind === 'arc' ? 'Arc' : 'Chapter'} ${label(chapter)}${title && `: ${inline(title)}`}`,
    `${draft ? 'A draft' : 'Written'} by ${origin === 'person' ? 'a person' : inline(model)}.`,
    block(textOfSummary(chapter)),
  ];
}

function textSections(message: Message): string[] {
  const asides = asidesOf(message).flatMap(({ kind, text }) => [`${ASIDE_LABELS[kind]}:`, block(text)]);
  return [...asides, ...(asides.length > 0 ? ['Message:'] : []), block(spokenText(message))];
}

function messageSection(transcript: readonly Message[], index: number, { status, notesBefore }: Presence): string[] {
  const message = transcript[index] as Message;
  const tool = message.role === 'tool' ? callAnswered(transcript, index)?.name : undefined;
  const who = tool ? ` of ${inline(tool)}` : message.name ? ` ${inline(message.name)}` : '';
  return [
    ...(notesBefore > 0 ? [`*${NOTE_STOOD_HERE}*`] : []),
    `### #${index + 1} ${SPEAKERS[message.role]}${who}`,
    `*${wordsFor(status)}.*`,
    ...textSections(message),
  ];
}

/** A session for a person to read: the system messages of its last `prompt`, its summaries, then its messages. */
export function markdownOf(
  { session, usage }: Opened,
  transcript: readonly Message[],
  presences: readonly Presence[],
  prompt: readonly Message[],
): string {
  const { instructions, notes } = conversationOf(prompt);
  const chapters = transcript.length > 0 ? locate(transcript, session.chapters) : session.chapters;
  const about = [
    `- Session: ${inline(session.id)}`,
    ...(usage.latest ? [`- Model: ${inline(usage.latest.model)}`] : []),
    `- Started: ${new Date(session.createdAt).toJSON()}`,
    `- Requests: ${usage.totals.requests}`,
  ];
  const sections = [
    `# ${inline(usage.title || session.id)}`,
    about.join('\n'),
    ...(instructions.length > 0 ? ['## System prompt', 'As it was last sent, with any rules.'] : []),
    ...instructions.flatMap(textSections),
    ...(notes.length > 0 ? ['## Notes', 'The system messages inside the history of the last prompt.'] : []),
    ...notes.flatMap(({ message }) => textSections(message)),
    ...(chapters.length > 0 ? ['## Summaries'] : []),
    ...chapters.toSorted(outerFirst).flatMap(chapterSection),
    '## Messages',
    transcript.length > 0 ? 'Each says how much of it the last prompt held.' : 'None are stored.',
    ...presences.flatMap((presence, index) => messageSection(transcript, index, presence)),
  ];
  return `${sections.join('\n\n')}\n`;
}
