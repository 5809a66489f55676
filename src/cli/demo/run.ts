import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { listSessions } from '../../admin/catalogue.js';
import { adminToken, inspectorLink } from '../../admin/token.js';
import { DEFAULT_FILE, loadConfig } from '../../config/load.js';
import { openServices, type Services } from '../../pipeline/services.js';
import { startProxy } from '../../server/app.js';
import { openLog } from '../../support/log.js';
import { grouped } from '../../support/numbers.js';
import { row } from '../banner.js';
import { readExample } from '../example.js';
import { closeOnSignal } from '../lifetime.js';
import { STAND_IN, type StandIn, startStandIn } from './stand-in.js';

/** Sends the example as a client would, a request for each reply. Gives the size of the last request. */
async function play(origin: string, standIn: StandIn, { queue, sessions }: Services): Promise<string> {
  const { messages, tools } = await readExample();
  let size = '';
  for (let length = 1; length <= messages.length; length++) {
    const reply = messages[length];
    if (reply && reply.role !== 'assistant') continue;
    standIn.nextReply = reply;
    const response = await fetch(`${origin}/v1/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-session-id': 'demo' },
      body: JSON.stringify({ model: STAND_IN.model, messages: messages.slice(0, length), tools }),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`The demo's request failed with status ${response.status}: ${text}`);
    const tokens = (name: string): string => grouped(Number(response.headers.get(`x-context-tokens-${name}`)));
    size = `${tokens('in')} tokens received, ${tokens('sent')} sent, in a window of ${grouped(STAND_IN.window)}`;
    // The pause in which a person would read and type, and Pleat writes its chapters.
    await queue.drained();
    await sessions.drained();
  }
  return size;
}

async function report(origin: string, services: Services, size: string): Promise<string[]> {
  const [played] = await listSessions(services, 0, 1);
  if (!played) throw new Error(`The demo stored nothing in ${services.store.description}.`);
  const { session, usage } = played;
  const summaries = `${session.checkpoints.length} folds, ${session.chapters.length} summaries`;
  return [
    row('Played', `${usage.shelf?.length} messages in ${usage.totals.requests} requests: ${summaries}`),
    row('Last one', size),
    row('Inspector', inspectorLink(origin, await adminToken(services.settings, services.store))),
    'Press Ctrl-C to end the demo and delete its data.',
  ];
}

/** It reads none of the user's files or variables, so it cannot reach their store or model. */
export async function runDemo(port: number): Promise<void> {
  console.log('This demo uses no model. A built-in stand-in gives the recorded replies of an example conversation,');
  console.log('and makes its "summaries" by picking sentences. The proxy and the inspector are the real ones.');
  const undo: (() => Promise<void>)[] = [];
  const close = async (): Promise<void> => {
    while (undo.length > 0) await undo.pop()?.();
  };
  const start = async (): Promise<void> => {
    const dataDir = await mkdtemp(join(tmpdir(), 'pleat-demo-'));
    undo.push(() => rm(dataDir, { recursive: true, force: true }));
    const standIn = await startStandIn();
    undo.push(standIn.close);
    // Files of its own, so that rules and wording can be tried too.
    const file = join(dataDir, DEFAULT_FILE);
    // Two picked sentences are often too little to pass as a summary.
    const summary = { idleMs: 0, verify: false };
    const settings = { upstream: standIn.url, port, dataDir, rulesFile: 'rules.yaml', summary };
    await writeFile(file, stringify({ ...settings, logLevel: 'error' }));
    const config = loadConfig({ env: {}, file });
    const services = openServices(config, await openLog(config.settings));
    const proxy = await startProxy(services);
    undo.push(proxy.close);
    const size = await play(proxy.origin, standIn, services);
    console.log((await report(proxy.origin, services, size)).join('\n'));
  };
  const started = start().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  closeOnSignal({ close: () => started.then(close, close) });
  await started;
}
