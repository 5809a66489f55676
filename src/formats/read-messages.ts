import { bytesOf, type Message } from '../messages/message.js';
import type { Cache, Slot } from '../support/cache.js';
import { shortHash } from '../support/hash.js';
import { type Slice, textAt } from '../support/json.js';

/** Short messages are looked up in runs of about this many, since a hash and a lookup each would cost more than their bytes. */
const RUN_LENGTH = 32;
const LONGEST_RUN = 128;
const SHORT_BYTES = 2048;

/** A client sends its whole history each time, and all but the end of it was parsed a moment ago. */
const PARSED: Slot<readonly Message[]> = { bytes: bytesOf, idleMs: 30 * 60_000 };

export interface MessageReader {
  readonly format: string;
  /** `id` is a hash of `json`. */
  read(json: string, id: string): Message | Message[];
}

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

/** Gives the messages at `slices` with the number of slices read, and yields after each that it had to parse. */
export function* readMessages(
  bytes: Buffer,
  slices: readonly Slice[],
  { format, read }: MessageReader,
  cache: Cache | undefined,
): Generator<[messages: readonly Message[], slices: number]> {
  for (const run of runsOf(slices)) {
    const runId = idOf(bytes, run);
    const known = cache?.get(PARSED, runId, format);
    if (known) {
      yield [known, run.length];
      continue;
    }
    const parsed: Message[] = [];
    for (const slice of run) {
      const id = run.length === 1 ? runId : idOf(bytes, [slice]);
      const messages = cache?.get(PARSED, id, format) ?? [read(textAt(bytes, slice), id)].flat();
      parsed.push(...messages);
      yield [messages, 1];
    }
    cache?.set(PARSED, runId, parsed, format);
  }
}
