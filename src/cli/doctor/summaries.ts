import type { Config } from '../../config/load.js';
import type { Profile } from '../../config/profile.js';
import { summaryModelOf, writesSummaries } from '../../summarizer/job.js';
import type { SummaryModel } from '../../summarizer/model.js';
import { messageEntries } from '../../summarizer/source.js';
import { summarise } from '../../summarizer/summarise.js';
import { causeOf } from '../../summarizer/worker.js';
import { counterFor } from '../../tokens/counter.js';
import type { Upstreams } from '../../upstream/upstreams.js';
import { type Finding, fault, ok } from './finding.js';
import { PATIENCE_MS, sampleFor } from './sample.js';

const ADVICE =
  'Set PLEAT_SUMMARY_MODEL (summary.model) to a model that the server has and that follows instructions, ' +
  'or to none. Until then chats work, with digests in the place of chapters.';

async function trySummary(profile: Profile, upstreams: Upstreams, chat: SummaryModel): Promise<Finding> {
  const transcript = await sampleFor(chat.window, counterFor(chat.model));
  const range = { from: 0, to: transcript.length };
  const allowance = Math.min(profile.summary.maxTokens, profile.summary.share * chat.window);
  const summaryModel = await summaryModelOf(
    { key: '', transcript, wanted: [range], profile, chat, allowance },
    upstreams,
  );
  const entries = messageEntries(transcript, range);
  const began = performance.now();
  try {
    const request = { summaryModel, entries, profile, allowance, note: '', onSpent: (): void => {} };
    await summarise({ ...request, kind: 'chapter' }, AbortSignal.timeout(PATIENCE_MS));
    return ok('Summaries', `${summaryModel.model} wrote one in ${((performance.now() - began) / 1000).toFixed(1)} s`);
  } catch (error) {
    return fault('Summaries', `${summaryModel.model} wrote none: ${causeOf(error)}`, ADVICE);
  }
}

/** Has each model that some profile uses for summaries write one. */
export async function* examineSummaries(
  { profiles }: Config,
  upstreams: Upstreams,
  chat: SummaryModel,
): AsyncGenerator<Finding> {
  if (!writesSummaries(profiles.default)) yield ok('Summaries', 'the settings ask for none from a model');
  const all = [profiles.default, ...profiles.names.flatMap((name) => profiles.find(name) ?? [])];
  const tried = new Set<string>();
  for (const profile of all.filter(writesSummaries)) {
    const writer = JSON.stringify([profile.summary.upstream, profile.summary.model]);
    if (!tried.has(writer)) yield await trySummary(profile, upstreams, chat);
    tried.add(writer);
  }
}
