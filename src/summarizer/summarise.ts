import type { ChapterContent } from '../compaction/chapter.js';
import { mergeFacts, mergeTopics } from '../compaction/chapter.js';
import type { Profile } from '../config/profile.js';
import { shortHash } from '../support/hash.js';
import { clamp, sum } from '../support/numbers.js';
import { eachPaced } from '../support/pace.js';
import { counterFor } from '../tokens/counter.js';
import { shorten } from '../tokens/cut.js';
import { SERVERS } from '../upstream/servers.js';
import { readAnswer, SummaryError, Unusable } from './answer.js';
import type { Continuation } from './cached-prompt.js';
import { faithfulTo } from './faithful.js';
import { ask, type SummaryModel } from './model.js';
import { followingPrompt, type PromptOptions, responseFormat, summaryPrompt } from './prompt.js';
import { type Sentence, sentencesIn } from './sentences.js';
import { applyHooks, piecesOf } from './source.js';
import { earnsTrust } from './trust.js';

/** For a model that thinks before it writes, and for facts and topics beside the story. */
const REASONING_TOKENS = 2048;
const LEAST_STORY_TOKENS = 48;
/** What each request is asked for at least, where a source takes several. */
export const LEAST_PART_TOKENS = LEAST_STORY_TOKENS / 2;
const NOTE_TOKENS = 200;
/** An aborted prompt is still read to its end on Ollama, and the chat waits for that. */
const ONE_SLOT_PIECE = 4096;
const USABLE_SHARE = 0.94;
/** The share of a request that is left for messages, beside its task and their labels. */
const MESSAGES_SHARE = 0.85;

export interface SummaryRequest {
  readonly summaryModel: SummaryModel;
  readonly kind: PromptOptions['kind'];
  readonly entries: readonly string[];
  readonly note: string;
  readonly profile: Profile;
  /** The room for all summaries in the chat's prompt. */
  readonly allowance: number;
  /** Pieces that are done, by hash, so that work interrupted by a chat goes on where it stopped. */
  readonly progress?: Map<string, ChapterContent>;
  /** Set where the server has the messages in its cache, so that they need not be sent. */
  readonly continuation?: Continuation | undefined;
  /** Runs before each request, and stops the work by throwing. */
  readonly confirm?: () => Promise<void>;
  readonly onSpent: (tokens: number) => void;
}

/** How much text one request can hold, leaving a third of the window for the answer. */
function pieceTokens({ window, kind }: SummaryModel, { maxInputTokens, maxOutputTokens }: Profile['summary']): number {
  const fitting = window * USABLE_SHARE - Math.min(maxOutputTokens, window / 3);
  return Math.floor(Math.min(fitting, maxInputTokens, SERVERS[kind].oneSlot ? ONE_SLOT_PIECE : fitting));
}

/** The most of a chat that one chapter is written from. */
export const chapterTokens = (summaryModel: SummaryModel, settings: Profile['summary']): number =>
  MESSAGES_SHARE * pieceTokens(summaryModel, settings);

/** How long a story the model is asked for, from a source of so many tokens. */
export function storyTokens(
  { kind, profile, allowance }: Pick<SummaryRequest, 'kind' | 'profile' | 'allowance'>,
  source: number,
): number {
  const { ratio, tokens } = kind === 'arc' ? profile.arcs : profile.chapters;
  // A story that took more than a third of the allowance would leave no room for the others.
  return Math.min(
    source / 2,
    tokens ?? clamp(ratio * source, LEAST_STORY_TOKENS, Math.max(LEAST_STORY_TOKENS, allowance / 3)),
  );
}

/** One request. It follows the chat where a `continuation` is given, and else holds `piece` itself. */
async function summarisePiece(
  request: SummaryRequest,
  options: PromptOptions,
  piece: string,
  sentences: readonly Sentence[],
  target: number,
  signal: AbortSignal,
): Promise<ChapterContent> {
  const { summaryModel, profile, onSpent, entries, continuation, confirm } = request;
  const { temperature, sampler, maxOutputTokens, verify } = profile.summary;
  const counter = counterFor(summaryModel.model);
  const prompt = continuation ? followingPrompt(options, entries, target) : summaryPrompt(options, piece, target);
  const input = counter.text(prompt);
  const room = (continuation?.room ?? summaryModel.window * USABLE_SHARE) - input;
  const outputLimit = Math.floor(Math.min(maxOutputTokens, 2 * target + REASONING_TOKENS, room));
  const fields = {
    temperature,
    ...(SERVERS[summaryModel.kind].jsonSchema && { response_format: responseFormat(options.kind, target) }),
    ...sampler,
  };
  const question = { prompt, outputLimit, fields };
  if (continuation) await confirm?.();
  const reply = await (continuation?.ask(question, signal) ?? ask(summaryModel, question, signal, confirm));
  onSpent(reply.usage ? reply.usage.prompt + reply.usage.completion : input + counter.text(reply.text));
  // After the chat itself, prose may be a reply in character, which would pass every check.
  const content = readAnswer(reply.text, reply.finish, !continuation);
  if (!verify) return content;
  const isTrusted = earnsTrust(summaryModel, content.facts, `${piece}\n${options.note}`);
  return faithfulTo(piece, options.note, content, { sentences, isTrusted });
}

function joined(parts: readonly ChapterContent[], { maxFacts, maxTopics, hooks }: Profile['summary']): ChapterContent {
  const clean = (text: string): string => applyHooks(text, hooks.output).trim().toWellFormed();
  const facts = parts.map((part) =>
    part.facts.map((fact) => ({ ...fact, subject: clean(fact.subject), value: clean(fact.value) })),
  );
  return {
    title: clean(parts[0]?.title ?? ''),
    story: clean(parts.map(({ story }) => story).join('\n')),
    facts: mergeFacts(
      facts.map((list) => list.filter(({ value }) => value !== '')),
      maxFacts,
    ),
    topics: mergeTopics(
      parts.map(({ topics }) => topics.map(clean).filter(Boolean)),
      maxTopics,
    ),
    state: clean(parts.at(-1)?.state ?? ''),
  };
}

/** Has the model read all of `entries`, in pieces that fit its window. Throws a SummaryError, or the abort. */
export async function summarise(request: SummaryRequest, signal: AbortSignal): Promise<ChapterContent> {
  const { summaryModel, kind, profile, progress } = request;
  const settings = profile.summary;
  const counter = counterFor(summaryModel.model);
  const most = pieceTokens(summaryModel, settings);
  const options = { kind, settings, note: shorten(request.note, Math.min(NOTE_TOKENS, most / 4), counter) };
  const room = most - counter.text(summaryPrompt(options, '', most));
  if (room < 2 * LEAST_STORY_TOKENS) throw new SummaryError("the summary model's window is too small for its prompt");

  const entries = request.entries.map((entry) => applyHooks(entry, settings.hooks.input));
  const pieces: { text: string; tokens: number }[] = [];
  const texts = request.continuation ? [entries.join('\n')] : piecesOf(entries, room, counter);
  await eachPaced(texts, (text) => pieces.push({ text, tokens: counter.text(text) }));
  const source = sum(pieces, ({ tokens }) => tokens);
  const target = storyTokens(request, source);

  // An arc's source is the model's own text, and its facts are merged from its parts.
  const sentences: Sentence[][] = [];
  if (kind === 'chapter') await eachPaced(entries, (entry) => sentences.push(sentencesIn(entry, sentences.length)));

  const parts: ChapterContent[] = [];
  for (const { text, tokens } of pieces) {
    const key = shortHash(options.note + text);
    const share = Math.max((target * tokens) / source, LEAST_PART_TOKENS);
    const part = progress?.get(key) ?? (await summarisePiece(request, options, text, sentences.flat(), share, signal));
    progress?.set(key, part);
    parts.push(part);
  }
  progress?.clear();
  const content = joined(parts, settings);
  if (content.story === '' && content.facts.length === 0) throw new Unusable('nothing is left of the summary');
  if (counter.text(content.story) >= source) throw new Unusable('the summary is no shorter than its source');
  return content;
}
