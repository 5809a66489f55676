// CPU time and added latency of each target, on a conversation that grows by a turn with each request.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { FORMATS } from '../../dist/formats/index.js';
import { conversation } from './conversation.mjs';
import { startPipe, startPleat, startPortkey } from './targets.mjs';

/** Each chat grows through the size that it is named for. A long one is seen once before it is timed. */
export const SIZES = {
  '1 KB': { chats: 400, turns: 5, from: 0, turnBytes: 250 },
  '100 KB': { chats: 15, turns: 34, from: 90_000 },
  '500 KB': { chats: 2, turns: 166, from: 450_000 },
};

/** The compiler is still at work in the first passes. Of the others, the one with the median CPU time counts. */
const WARM_PASSES = 2;
const TIMED_PASSES = 3;

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];

/** Includes what the target does after its replies, such as writing to its store. */
export async function cost(target, { chats, turns, from, route, ...shape }, withId = false) {
  const all = Array.from({ length: chats }, () => ({
    chat: conversation(from, shape),
    headers: { ...(withId && { 'x-session-id': randomUUID() }), ...(shape.fields?.stream && { 'x-bench': 'words' }) },
  }));
  for (const { chat, headers } of from > 0 ? all : []) await target.time(chat.next(), headers, route);
  await sleep(500);
  const before = await target.ask('cpuMs');
  const times = [];
  for (const { chat, headers } of all) {
    for (let turn = 0; turn < turns; turn++) times.push(await target.time(chat.next(), headers, route));
  }
  await sleep(500);
  const cpu = ((await target.ask('cpuMs')) - before) / times.length;
  return { cpu, p50: percentile(times, 0.5), p99: percentile(times, 0.99) };
}

async function costs(target, withId, sizes = SIZES) {
  const bySize = {};
  for (const [name, size] of Object.entries(sizes)) {
    const passes = [];
    while (passes.length < WARM_PASSES + TIMED_PASSES) passes.push(await cost(target, size, withId));
    bySize[name] = passes.slice(WARM_PASSES).sort((a, b) => a.cpu - b.cpu)[TIMED_PASSES >> 1];
  }
  return bySize;
}

export async function gateways(upstream, stores) {
  const direct = await costs(upstream);
  const targets = [
    ['Portkey', () => startPortkey(upstream)],
    ['Bare pipe', () => startPipe(upstream)],
    ...stores.flatMap((store) => [
      [`Pleat, ${store}`, () => startPleat(upstream, store)],
      [`Pleat, ${store}, session id`, () => startPleat(upstream, store), true],
    ]),
    [`Pleat, ${stores[0]}, search by meaning`, () => startPleat(upstream, stores[0], true)],
  ];
  const rows = [];
  let portkey;
  for (const [name, start, withId] of targets) {
    const target = await start();
    const measured = await costs(target, withId).finally(target.stop);
    portkey ??= measured;
    for (const [size, { cpu, p50, p99 }] of Object.entries(measured)) {
      const added = { 'added p50 ms': p50 - direct[size].p50, 'added p99 ms': p99 - direct[size].p99 };
      rows.push({ target: name, size, 'CPU ms': cpu, 'of Portkey': cpu / portkey[size].cpu, ...added });
    }
  }
  return Object.keys(SIZES).flatMap((size) => rows.filter((row) => row.size === size));
}

/** Each wire format at 100 KB, streamed and not. The bare pipe is the measure, since Portkey does not serve them all. */
export async function formats(start, upstream) {
  const sizes = Object.fromEntries(
    FORMATS.flatMap(({ id, routes: [route] }) =>
      [false, true].map((stream) => {
        const shape = { route, fields: { stream }, list: id === 'responses' ? 'input' : 'messages' };
        return [`${id}${stream ? ', streamed' : ''}`, { ...SIZES['100 KB'], chats: 5, ...shape }];
      }),
    ),
  );
  const measure = (target) => costs(target, false, sizes).finally(target.stop);
  const [pipe, pleat] = [await measure(await startPipe(upstream)), await measure(await start())];
  return Object.entries(pleat).map(([format, { cpu, p50 }]) => ({
    format,
    'CPU ms': cpu,
    'of the pipe': cpu / pipe[format].cpu,
    'added p50 ms': p50 - pipe[format].p50,
  }));
}
