import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DONE, SERVER_EVENTS, writeEvent } from '../../src/formats/streams.js';

const { matches: isEventStream, read: readEvents } = SERVER_EVENTS;

/** What is read from `bytes` when they arrive in pieces that end at `places`. */
async function eventsIn(bytes, places = []) {
  const ends = [...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  const pieces = ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
  const events = [];
  for await (const some of readEvents(Readable.from(pieces))) events.push(...some);
  return events.map(({ comment, data, event }) => (comment === undefined ? { data, event } : { comment }));
}

const line = fc.string({ unit: fc.constantFrom(...'a: {}"é🙂\u2028', 'data:') });
const event = fc.record({
  data: fc.array(line, { minLength: 1, maxLength: 3 }).map((lines) => `{${lines.join('\n')}`),
  event: fc.constantFrom(undefined, 'error'),
});
const streams = fc.array(fc.oneof({ weight: 4, arbitrary: event }, fc.record({ comment: line })));
const places = fc.array(fc.nat(), { maxLength: 12 });
const OPTIONS = { seed: 1, numRuns: 400 };

test('events come back as they were written, however the bytes are split and lines end', async () => {
  const same = async (events, ends, newline, mark) => {
    const text = mark + events.map(writeEvent).join('').replaceAll('\n', newline);
    expect(await eventsIn(Buffer.from(text), ends)).toEqual(events);
  };
  const [newlines, marks] = [fc.constantFrom('\n', '\r\n'), fc.constantFrom('', '\ufeff')];
  await fc.assert(fc.asyncProperty(streams, places, newlines, marks, same), OPTIONS);
});

test('a stream that breaks gives whole events only', async () => {
  const whole = async (events, place) => {
    const bytes = Buffer.from(events.map(writeEvent).join(''));
    const read = await eventsIn(bytes.subarray(0, place % (bytes.length + 1)));
    expect(read).toEqual(events.slice(0, read.length));
  };
  await fc.assert(fc.asyncProperty(streams, fc.nat(), whole), OPTIONS);
});

test('any bytes are read without an error, and the same in any pieces', async () => {
  const scrap = fc.oneof(
    fc.uint8Array({ maxLength: 4 }),
    fc.constantFrom('data:', 'retry:x', ':', '\n', '\n\n', '\r\n'),
  );
  const same = async (scraps, ends) => {
    const bytes = Buffer.concat(scraps.map((scrap) => Buffer.from(scrap)));
    expect(await eventsIn(bytes, ends)).toEqual(await eventsIn(bytes));
  };
  await fc.assert(fc.asyncProperty(fc.array(scrap, { maxLength: 30, size: 'max' }), places, same), OPTIONS);
});

test('the closing event needs no blank line, but half of it is not one', async () => {
  expect(await eventsIn(Buffer.from('data: [DONE]'))).toEqual([{ data: DONE }]);
  expect(await eventsIn(Buffer.from('data: [DO'))).toEqual([]);
});

test('an event stream is known by its type, in any letter case', () => {
  const types = ['Text/Event-Stream; charset=utf-8', 'application/json', undefined];
  expect(types.map(isEventStream)).toEqual([true, false, false]);
});
