// Pleat under each kind of load. Every function gets a way to start a fresh one, and gives rows of figures.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { conversation } from './conversation.mjs';
import { cost, percentile, SIZES } from './gateways.mjs';
import { startPipe } from './targets.mjs';

const streaming = (bytes) => conversation(bytes, { fields: { stream: true } }).next();

async function using(start, measure) {
  const target = await start();
  return measure(target).finally(target.stop);
}

const warmUp = (pleat) => cost(pleat, { chats: 2, turns: 100, from: 60_000 });

export async function scale(start) {
  const rows = [];
  for (const from of [1e5, 1e6, 1e7]) {
    const row = await using(start, async (pleat) => {
      await warmUp(pleat);
      const before = await pleat.ask('memory');
      const { cpu, p50 } = await cost(pleat, { chats: 1, turns: 60, from });
      const held = (await pleat.ask('memory')).heldMb - before.heldMb;
      return { 'history MB': from / 1e6, 'CPU ms': cpu, 'p50 ms': p50, 'more memory held MB': held };
    });
    rows.push(row);
  }
  return rows;
}

/** Until the reply, and then for as long as storing it may take. */
export function firstSight(start) {
  return using(start, async (pleat) => {
    await warmUp(pleat);
    const body = conversation(4.05e6).next();
    await pleat.ask('watchPauses');
    const began = performance.now();
    const response = await pleat.post(body);
    const ms = performance.now() - began;
    await response.body.dump();
    await sleep(3000);
    const tokens = Number(response.headers['x-context-tokens-in']);
    return [{ tokens, 'answered in ms': ms, 'longest pause ms': await pleat.ask('longestPauseMs') }];
  });
}

/** How late each event is, over ten seconds in which all streams are open. */
async function eventDelays(target, count) {
  const delays = [];
  const read = async ({ body }) => {
    for await (const bytes of body) {
      const now = process.hrtime.bigint();
      for (const [, sent] of bytes.toString().matchAll(/@(\d+)/g)) delays.push(Number(now - BigInt(sent)) / 1e6);
    }
  };
  const responses = Array.from({ length: count }, () => target.post(streaming(1000), { 'x-bench': 'tick' }).then(read));
  await sleep(4000);
  delays.length = 0;
  const seen = await sleep(10_000).then(() => [...delays]);
  await Promise.all(responses);
  return { events: seen.length, 'p50 ms': percentile(seen, 0.5), 'p99 ms': percentile(seen, 0.99) };
}

/** The first round warms the compiler up. */
const warmDelays = (target) => eventDelays(target, 500).then(() => eventDelays(target, 500));

export async function streams(start, upstream) {
  return [
    { through: 'nothing', ...(await eventDelays(upstream, 500)) },
    {
      through: 'bare pipe',
      ...(await using(() => startPipe(upstream), warmDelays)),
    },
    { through: 'Pleat', ...(await using(start, warmDelays)) },
  ];
}

/** The upstream offers 512 MB, and the client reads none of it. */
export function slowReader(start) {
  return using(start, async (pleat) => {
    await warmUp(pleat);
    const rows = [{ when: 'before', ...(await pleat.ask('memory')) }];
    const { body } = await pleat.post(streaming(1000), { 'x-bench': 'flood' });
    for (const seconds of [5, 10])
      rows.push({ when: `after ${seconds} s`, ...(await sleep(5000).then(() => pleat.ask('memory'))) });
    body.on('error', () => {}).destroy();
    return rows;
  });
}

/** Each is long enough to be folded, indexed and stored. */
export function sessions(start) {
  return using(start, async (pleat) => {
    await sleep(1000);
    const rows = [{ sessions: 0, ...(await pleat.ask('memory')) }];
    for (let count = 1; count <= 10_000; count++) {
      await pleat.time(conversation(20_000).next(), { 'x-session-id': randomUUID(), 'x-context-window': '4096' });
      if (count % 2500 === 0) rows.push({ sessions: count, ...(await sleep(1000).then(() => pleat.ask('memory'))) });
    }
    return rows;
  });
}

/** After chats of each size, with no collection forced. Mapped files are left out, since the system takes them back. */
export function idle(start) {
  return using(start, async (pleat) => {
    for (const size of Object.values(SIZES)) await cost(pleat, size, true);
    const loaded = await pleat.ask('anonymousMb');
    return [
      { 'after the load MB': loaded, 'after a minute MB': await sleep(60_000).then(() => pleat.ask('anonymousMb')) },
    ];
  });
}
