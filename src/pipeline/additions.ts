import type { Wording } from '../config/wording.js';
import type { Message } from '../messages/message.js';
import type { Told } from '../messages/quoted.js';
import { asksForRecap } from '../messages/recap.js';
import { blanksIn } from '../session/left-out.js';
import { sightOf } from '../session/sources.js';
import type { Additions } from '../session/usage.js';
import { shortHash } from '../support/hash.js';
import { memoryOwner, type RequestContext } from './context.js';
import { embedderFor } from './search.js';

/** The latest user message, which is where text is added. */
export interface Turn {
  readonly transcript: readonly Message[];
  readonly latest: number;
  readonly id: string;
  readonly wording: Wording;
  /** It asks for a recap of the chat, and the model has not set to work on anything else. */
  readonly isRecap: boolean;
}

export function turnOf(
  context: RequestContext,
  transcript: readonly Message[],
  latest: number,
  wording: Wording,
): Turn {
  const { caller, profile } = context;
  const history = sightOf(transcript, context.handle.surroundings, latest + 1).hash;
  const owner = profile.memory.enabled ? memoryOwner(context) : null;
  // The message that brings a recap speaks of one too, and no reply stands before it.
  const hasHistory = context.sent.transcript.some(({ role }) => role === 'assistant');
  const isRecap = hasHistory && latest === transcript.length - 1 && asksForRecap(transcript[latest]);
  const id = shortHash(
    JSON.stringify([caller.tenant, owner, profile.hash, profile.recall.mode, profile.oversize, history]) +
      // A recap's text leaves no room for rounds, so none inherits it.
      (isRecap ? 'recap' : '') +
      blanksIn(transcript).join(),
  );
  return { transcript, latest, id, wording, isRecap };
}

/** What an earlier round of this turn was given. It must get the same, or the server's cache is lost. */
export function earlierAdditions({ handle }: RequestContext, { transcript, latest, id }: Turn): Additions | undefined {
  const { additions } = handle.carried;
  if (latest === transcript.length - 1 || additions?.turn !== id) return undefined;
  // A person may have changed a story since, and a branch of the turn may lack what its writer saw.
  const stands = ({ hash }: Told): boolean =>
    handle.session.chapters.some(({ story, draft }) => !draft && shortHash(story) === hash);
  return (additions.told ?? []).every(stands) ? additions : undefined;
}

export async function findMemories(context: RequestContext, turn: Turn, window: number): Promise<string> {
  const { services, profile, counter } = context;
  if (!profile.memory.enabled || turn.latest < 0) return '';
  const { transcript, latest, wording } = turn;
  const tokens = Math.floor(profile.memory.share * window);
  const [owner, embedder] = [memoryOwner(context), embedderFor(context)];
  return services.memories.retrieve({
    owner,
    transcript,
    latest,
    profile,
    tokens,
    counter,
    wording,
    embedder,
    now: Date.now(),
  });
}
