import type { Task } from '../summary/agenda.js';
import type { Author } from '../summary/author.js';
import type { Chapter, ChapterContent } from '../summary/chapter.js';
import { mergeFacts, mergeTopics } from '../summary/facts.js';
import { chapterEntries, messageEntries } from '../summary/source.js';
import { type Commission, summarise } from '../summary/summariser.js';
import { shortHash } from '../support/hash.js';
import { type Span, spanOf } from '../transcript/fingerprint.js';
import type { Order } from './order.js';

export function chapterId(kind: Chapter['kind'], { from, fingerprint }: Span): string {
  return shortHash(`${kind} ${from} ${fingerprint}`);
}

/** An arc's story is the model's. Its facts and topics are merged by code, so that binding loses none. */
function bound(content: ChapterContent, parts: readonly Chapter[], { profile }: Order): ChapterContent {
  const facts = parts.map((part) => part.facts);
  const topics = parts.map((part) => part.topics);
  return {
    ...content,
    facts: mergeFacts(facts, profile.summary.maxFacts),
    topics: mergeTopics(topics, profile.summary.maxTopics),
    state: parts.at(-1)?.state ?? '',
  };
}

/** Has the model write one chapter or arc. It stores nothing. */
export async function writeSummary(
  order: Order,
  task: Task,
  author: Author,
  { signal, ...hooks }: Pick<Commission, 'progress' | 'onSpent'> & { readonly signal: AbortSignal },
): Promise<Chapter> {
  const { transcript, profile, allowance, note = '' } = order;
  const { kind, range } = task;
  const entries = kind === 'arc' ? chapterEntries(task.parts) : messageEntries(transcript, range);
  const content = await summarise({ ...hooks, author, kind, entries, note, profile, allowance }, signal);
  const span = spanOf(transcript, range);
  return {
    ...span,
    ...(kind === 'arc' ? bound(content, task.parts, order) : content),
    id: chapterId(kind, span),
    kind,
    origin: 'model',
    draft: profile.summary.approval,
    unbound: false,
    model: author.model,
    writtenAt: Date.now(),
  };
}
