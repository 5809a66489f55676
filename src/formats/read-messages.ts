import { LRUCache } from 'lru-cache';
import { bytesOf, type Message } from '../messages/message.js';
import { shortHash } from '../support/hash.js';
import { type Slice, textAt } from '../support/json.js';
import { readMessage } from './chat-completions/message.js';

/** Short messages are looked up in runs of about this many, since a hash and a lookup each would cost more than their bytes. */
const RUN_LENGTH = 32;
const LONGEST_RUN = 128;
const SHORT_BYTES = 2048;

/** A client sends its whole history each time, and all but the end of it was parsed a moment ago. */
const seen = new LRUCache<string, readonly Message[]>({
  maxSize: 48 * 1024 * 1024,
  sizeCalculation: bytesOf,
  ttl: 30 * 60_000,
  updateAgeOnGet: true,
});
// So that an idle process lets go of them too. The cache's own way to do so takes a timer for each entry.
setInterval(() => seen.purgeStale(), 60_000).unref();

/**
 * Where a run ends depends on its last message alone, so the runs stay the same when a client drops
 * or inserts messages. The first message, which may hold a clock, and those after the last run stand alone.
 */
function* runsOf(slices: readonly Slice[]): Generator<readonly Slice[]> {
  let from = 0;
  for (let at = 0; at < slices.length; at++) {
    const { start, end } = slices[at] as Slice;
    const isLong = end - start > SHORT_BYTES;
    if (!(isLong || at === 0 || (end - start) % RUN_LENGTH === 0 || at - from === LONGEST_RUN)) continue;
    if (isLong && from < at) yield slices.slice(from, at);
    yield slices.slice(isLong ? at : from, at + 1);
    from = at + 1;
  }
  for (const slice of slices.slice(from)) yield [slice];
}

function idOf(bytes: Buffer, run: readonly Slice[]): string {
  return shortHash(bytes.subarray(run[0]?.start, run.at(-1)?.end));
}

/**
 * Adds the messages at `slices` to `messages`, and pauses after each that it had to parse. Throws what
 * `readMessage` throws, for the one after those added.
 */
export function* readMessages(bytes: Buffer, slices: readonly Slice[], messages: Message[]): Generator<void> {
  for (const run of runsOf(slices)) {
    const runId = idOf(bytes, run);
    const known = seen.get(runId);
    if (known) {
      yield void messages.push(...known);
      continue;
    }
    for (const slice of run) {
      const id = run.length === 1 ? runId : idOf(bytes, [slice]);
      yield void messages.push(seen.get(id)?.[0] ?? readMessage(textAt(bytes, slice), id));
    }
    seen.set(runId, messages.slice(-run.length));
  }
}
