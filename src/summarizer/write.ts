import type { Chapter, ChapterContent } from '../compaction/chapter.js';
import { factsFrom, mergeFacts, mergeTopics } from '../compaction/chapter.js';
import { type Span, spanOf } from '../messages/fingerprint.js';
import { blanksIn } from '../session/left-out.js';
import { knownTo, sourcesOf } from '../session/sources.js';
import { shortHash } from '../support/hash.js';
import type { SummaryJob } from './job.js';
import type { SummaryModel } from './model.js';
import type { Task } from './schedule.js';
import { chapterEntries, messageEntries } from './source.js';
import { type SummaryRequest, summarise } from './summarise.js';

export function chapterId(kind: Chapter['kind'], { from, fingerprint, named = fingerprint }: Span): string {
  return shortHash(`${kind} ${from} ${named}`);
}

/** An arc's story is the model's. Its facts and topics are merged by code, so that binding loses none. */
function bound(content: ChapterContent, parts: readonly Chapter[], { profile }: SummaryJob): ChapterContent {
  const facts = parts.map((part) => factsFrom(parts[0]?.from ?? 0, part));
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
  job: SummaryJob,
  task: Task,
  summaryModel: SummaryModel,
  {
    signal,
    ...hooks
  }: Pick<SummaryRequest, 'progress' | 'confirm' | 'onSpent' | 'continuation'> & { readonly signal: AbortSignal },
): Promise<Chapter> {
  const pending = task.kind === 'chapter' ? task.note : undefined;
  const { transcript, profile, allowance } = job;
  const note = job.note || (pending?.text ?? '');
  const { kind, range } = task;
  const entries = kind === 'arc' ? chapterEntries(task.parts) : messageEntries(transcript, range);
  const content = await summarise({ ...hooks, summaryModel, kind, entries, note, profile, allowance }, signal);
  const [span, lacks] = [spanOf(transcript, range), blanksIn(transcript)];
  // The cached prompt holds summaries that were written with the user's notes.
  const requests = (hooks.continuation || note !== '') && job.surroundings?.requests;
  const sources = [...(kind === 'arc' ? task.parts : []), { saw: hooks.continuation?.saw, requests: requests || [] }];
  return {
    ...span,
    ...sourcesOf(sources),
    ...(kind === 'arc' ? { ...bound(content, task.parts, job), ...knownTo(task.parts, transcript) } : content),
    ...(kind === 'arc' && { retracted: task.parts.flatMap(({ retracted = [] }) => retracted) }),
    ...(note !== '' && { asked: true }),
    ...(pending?.known && { known: pending.known }),
    ...(lacks.length > 0 && { lacks }),
    id: chapterId(kind, span),
    kind,
    origin: 'model',
    draft: profile.summary.approval,
    unbound: false,
    model: summaryModel.model,
    writtenAt: Date.now(),
  };
}
