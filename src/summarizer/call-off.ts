/** Pleat's own requests go out long after the chat that called for them, so each is checked just before it does. */

import { holdsLeftOut } from '../session/left-out.js';
import type { Sessions } from '../session/sessions.js';
import { loadStateOf } from '../upstream/load-state.js';
import { CalledOff } from './answer.js';
import type { SummaryJob } from './job.js';
import type { SummaryModel } from './model.js';

/** False once it has been deleted, even if another with the same id has taken its place. */
export async function isStillStored(sessions: Sessions, key: string, createdAt: number | undefined): Promise<boolean> {
  const session = (await sessions.open(key))?.session;
  return session !== undefined && session.createdAt === (createdAt ?? session.createdAt);
}

/** Whether a person has left out one of the job's messages since it began. */
export async function readsLeftOut(sessions: Sessions, { key, transcript }: SummaryJob): Promise<boolean> {
  return holdsLeftOut((await sessions.open(key))?.session ?? {}, transcript);
}

/** Only a model that the user has named for summaries may be loaded for them, and none is ever loaded again. */
async function mayUse({ chat }: SummaryJob, summaryModel: SummaryModel): Promise<boolean> {
  const { upstream, model } = summaryModel;
  const state = await loadStateOf(summaryModel);
  return state === 'ready' || (state === 'unloaded' && (upstream !== chat.upstream || model !== chat.model));
}

/** Throws CalledOff unless the job's next request may be sent now. Someone who waits may have a model loaded. */
export async function confirmRequest(sessions: Sessions, job: SummaryJob, summaryModel: SummaryModel): Promise<void> {
  if (job.queued && !(await mayUse(job, summaryModel)))
    throw new CalledOff('the model is not loaded as the chat had it');
  if (!(await isStillStored(sessions, job.key, job.queued?.sessionCreatedAt)))
    throw new CalledOff('the session is deleted');
  if (await readsLeftOut(sessions, job)) throw new CalledOff('a message has been left out');
}
