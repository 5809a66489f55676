import type { Profile } from '../config/profile.js';
import type { Message } from '../messages/message.js';
import type { Range } from '../messages/range.js';
import type { Surroundings } from '../session/sources.js';
import { smallest } from '../support/numbers.js';
import { isHeldByChat, type ModelUse } from '../upstream/load-state.js';
import { forOtherModel, type Loading } from '../upstream/loading.js';
import { sameModel } from '../upstream/probe.js';
import { mayHaveOneSlot } from '../upstream/servers.js';
import type { Upstream } from '../upstream/upstream.js';
import type { Upstreams } from '../upstream/upstreams.js';
import { CalledOff } from './answer.js';
import { ASSUMED_WINDOW, type SummaryModel } from './model.js';

/** What is needed to write a session's summaries, long after the request is over. */
export interface SummaryJob {
  readonly key: string;
  readonly transcript: readonly Message[];
  /** The rest of the request. Unset in the inspector, where all of a session's summaries count. */
  readonly surroundings?: Surroundings;
  /** The ranges that are folded, or about to be. */
  readonly wanted: readonly Range[];
  readonly profile: Profile;
  /** The chat's own model, which writes unless the profile names another. */
  readonly chat: SummaryModel;
  /** The room for all summaries in the chat's prompt. */
  readonly allowance: number;
  /** Set when a person asked for it: what they said that the summary must keep, or ''. */
  readonly note?: string;
  /** Whose memory the facts are proposed to. */
  readonly owner?: string;
  /** No earlier request of this chat is known, so there may be no later one to read the summaries. */
  readonly isFirstRequest?: boolean;
  /** Set where nobody waits for it. */
  readonly queued?: { readonly sessionCreatedAt: number | undefined };
  /** The session's, when its plan wanted these ranges. After a person's change, only the next request can tell. */
  readonly edition?: number;
}

export function writesSummaries({ policy, summary }: Profile): boolean {
  return policy === 'compact' && summary.model?.toLowerCase() !== 'none';
}

export async function summaryUpstream({ profile, chat }: SummaryJob, upstreams: Upstreams): Promise<Upstream> {
  const { upstream, model } = profile.summary;
  return (upstream && upstreams.named(upstream)) || (model ? upstreams.forModel(model) : chat.upstream);
}

/** Whether a summary there would delay a chat. */
export function takesTurns({ chat, profile }: SummaryJob, upstream: Upstream): boolean {
  if (upstream === chat.upstream && chat.isCloud && !profile.summary.model) return false;
  return mayHaveOneSlot(upstream === chat.upstream ? chat.kind : upstream.address.kind);
}

/** On a local server this may load a model other than the chat's, so it is for when the work begins. */
export async function summaryModelOf(job: SummaryJob, upstreams: Upstreams): Promise<SummaryModel> {
  const { chat } = job;
  const upstream = await summaryUpstream(job, upstreams);
  const model = job.profile.summary.model ?? chat.model;
  const isChatServer = upstream === chat.upstream;
  if (isChatServer && sameModel(model, chat.model))
    return { ...chat, window: Math.min(chat.window, upstream.limitOf(chat.model, chat.headers) ?? chat.window) };
  // The client's key is for the client's upstream alone.
  const client: Loading & Pick<ModelUse, 'headers'> = isChatServer
    ? { ...chat, standingFields: forOtherModel(chat.standingFields) }
    : { headers: {} };
  if (job.queued && (await isHeldByChat({ ...client, upstream, model })))
    throw new CalledOff('a chat has the model loaded with other options');
  const { kind, window, limit, isCloud, loadedWindow, parameters } = await upstream.describe(
    model,
    client.headers,
    client,
  );
  const known = smallest([window, limit]) ?? Math.min(chat.window, ASSUMED_WINDOW);
  return { ...client, upstream, kind, model, isCloud, loadedWindow, parameters, window: known };
}
