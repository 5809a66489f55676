import type { Conversation } from '../messages/conversation.js';
import { type Ending, firstEnding, lastRuns, nextEnding, type Run, withNotesApart } from '../messages/moving-notes.js';
import type { Cache, Slot } from '../support/cache.js';
import { sum } from '../support/numbers.js';

/** An ending is found by the replies before its last runs, which no note changes. */
const NAMING_RUNS = 3;
/** The most runs that a chat gains between two requests to one replica. */
const LONGEST_STEP = 8;

const ENDING: Slot<Ending> = {
  bytes: ({ runs, notes }) =>
    100 * runs.length + sum([...runs.flatMap(({ sent }) => sent), ...notes], ({ length }) => 2 * length),
};

function nameOf(tenant: string, runs: readonly Run[], added: number): string {
  const naming = runs.slice(0, runs.length - added).slice(-NAMING_RUNS);
  return `ending:${naming.map(({ after }) => after).join('')} ${tenant}`;
}

/** The conversation with its moving notes set apart, as far as this process has seen the chat before. */
export function withoutMovingNotes(cache: Cache, tenant: string, conversation: Conversation): Conversation {
  const runs = lastRuns(conversation.transcript);
  if (runs.length < NAMING_RUNS || runs.every(({ messages }) => messages.length === 0)) return conversation;
  let ending: Ending | undefined;
  for (let added = 0; !ending && added <= Math.min(LONGEST_STEP, runs.length - NAMING_RUNS); added++) {
    const name = nameOf(tenant, runs, added);
    const earlier = cache.get(ENDING, name);
    ending = earlier && nextEnding(runs, earlier, added);
    if (ending) cache.forget(name);
  }
  ending ??= firstEnding(runs);
  cache.set(ENDING, nameOf(tenant, runs, 0), ending);
  return withNotesApart(conversation, runs, ending);
}
