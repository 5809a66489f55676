import type { Message } from '../../messages/message.js';
import { anyOf, ends, oneLine, proseLines, sentencesOf } from './text.js';
import type { Entry } from './work.js';

const GREETING_CHARACTERS = 160;
/** After this many greetings, nothing that follows is the opening request. */
const MOST_GREETINGS = 4;
const MOST_SET_UPS = 3;
/** A reply that only takes note is no longer than this. */
const NOTED_CHARACTERS = 60;
const TREE_LINE = /^[ │]*[├└]─|\b(?:folder|directory) structure\b/m;
const CLOSING_SENTENCES = 20;
const PLEASANTRY = new RegExp(
  `(?<!\\p{L})${anyOf(`hi hello hey hiya yo howdy greetings good_(?:morning|afternoon|evening|day) there again thanks
  thank_you please ok okay test(?:ing)? ping how_(?:are|have)_you(?:_been|_doing)?(?:_today)? how['’]?s_it_going
  what['’]?s_(?:up|new) (?:good|nice|great)_to_(?:see|meet)_you long_time_no_\\w+ are_you (?:I['’]?m_)?(?:fine|good)
  (?:can|could)_you_help(?:_me)?(?:_with_something)? I_(?:have_a_question|need_(?:some_|your_)?help)
  hola buen[oa]s_\\p{L}+ bonjour bonsoir salut hallo guten_\\p{L}+ ciao olá oi привет здравствуйте नमस्ते مرحبا
  你好 您好 在吗 こんにちは 안녕(?:하세요)?`)}(?!\\p{L})`,
  'giu',
);

/** True if no more than a name is left once the pleasantries, and a client's date or speaker's label, are taken out. */
function isGreeting(text: string): boolean {
  if (text.length > GREETING_CHARACTERS) return false;
  const said = text.replace(/^\[[^\]]*\]\s*/, '').replace(/^\p{L}+: /u, '');
  const rest = said.replace(PLEASANTRY, '');
  const words = rest.match(/[\u3040-\u9fff]|[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words.length <= (rest === said ? 0 : 1);
}

/**
 * Whether a user message is a client's account of the machine or the project: markup or a folder tree, on which
 * no work follows. Codex and Qwen Code open every chat with one.
 */
function isSetUp(transcript: readonly Message[], at: number): boolean {
  const [text, next] = [transcript[at]?.text.trim() ?? '', transcript[at + 1]];
  const isNoted = next?.calls.length === 0 && next.text.length <= NOTED_CHARACTERS;
  const isUnanswered = next?.role === 'user' || (isNoted && transcript[at + 2]?.role === 'user');
  return isUnanswered && (/<\/[\w -]{1,40}>$/.test(text.slice(-50)) || TREE_LINE.test(text));
}

/** The turns with which a client has opened the chat, before the first that a person wrote. */
export function setUpTurns(transcript: readonly Message[], turns: readonly number[]): number[] {
  const first = turns.findIndex((at, place) => place === MOST_SET_UPS || !isSetUp(transcript, at));
  return turns.slice(0, Math.max(0, first));
}

/** The first user message that a person wrote and, if that only greets, the first that asks for something. */
export function openingOf(transcript: readonly Message[], turns: readonly number[]): Entry[] {
  const first = setUpTurns(transcript, turns).length;
  const early = turns
    .slice(first, first + MOST_GREETINGS + 1)
    .map((at) => ({ at, text: transcript[at]?.text.trim() ?? '' }));
  const request = early.find(({ text }) => !isGreeting(text));
  return early.filter((entry, position) => (position === 0 || entry === request) && entry.text !== '');
}

/** A long request without its code and markup, split before the question or sentence with which it closes. */
export function essenceOf(request: string): { body: string; close: string } {
  const read = ends(request, 6000, 2000);
  const lines = proseLines(read).filter((line) => !/^<\/?[\w-]+>$/.test(line));
  const sentences = lines.flatMap(sentencesOf);
  const question = sentences.findLastIndex((sentence) => /[?？]$/.test(sentence));
  const closing = question > 0 && question >= sentences.length - CLOSING_SENTENCES ? question : sentences.length - 1;
  if (closing < 1) return { body: oneLine(lines[0] ?? read), close: '' };
  return { body: oneLine(sentences.slice(0, closing).join(' ')), close: oneLine(sentences[closing] ?? '') };
}
