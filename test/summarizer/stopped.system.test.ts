import { expect, test } from 'vitest';
import { startAdmin } from '../admin/setup.js';
import { inspect } from '../inspector/setup.js';
import { hasBrowser } from '../support/browser.js';
import { chatOf } from '../support/chats.js';
import { runPleat } from '../support/cli.js';

const USELESS = { content: 'Everything considered, nothing noteworthy happened yesterday.' };
const HALF_HOUR_MS = 30 * 60_000;

/** A chat whose first fold got useless summaries. After a second such fold, Pleat stops asking. */
async function start() {
  const { server, proxy, admin } = await startAdmin();
  const send = (turns) => proxy.chat({ messages: chatOf(turns) }, { 'x-session-id': 'boat' });
  const sound = server.onSummary;
  server.onSummary = () => USELESS;
  await send(26);
  await proxy.settle();
  return { server, proxy, admin, send, sound };
}

test('the doctor says that Pleat has stopped asking, even if its own try succeeds, until Pleat ends', async () => {
  const { server, proxy, send, sound } = await start();
  const flags = ['--upstream', server.url, '--data-dir', proxy.services.settings.dataDir];
  await send(50);
  await proxy.settle();

  server.onSummary = sound;
  const { stdout } = await runPleat(['doctor', ...flags]);
  expect(stdout).toMatch(/ok +Summaries .*\nnote +Summaries +Pleat has stopped asking tiny for .* in 30 min/);

  await proxy.close();
  server.onSummary = () => USELESS;
  const later = await runPleat(['doctor', ...flags]);
  expect(later.stdout).toMatch(/FAULT +Summaries +tiny wrote none.*stops asking a model that keeps doing so/);
  expect([later.code, later.stdout.includes('has stopped')]).toEqual([1, false]);
});

test.skipIf(!hasBrowser)('an open session page says when Pleat stops asking, and no more after the rest', async () => {
  const { server, proxy, admin, send } = await start();
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  server.onSummary = () => released.then(() => USELESS);
  await send(50);
  const page = await inspect(proxy, /^tag0x/, 'Summaries');
  const promise = page.getByText('The model writes one shortly');
  await promise.waitFor();

  release();
  await proxy.settle();
  const [{ key }] = await admin.get('/sessions');
  expect((await admin.get(`/sessions/${key}/layout`)).rest).toContain('has stopped');
  await page.getByText('Pleat has stopped asking the model for chapters').waitFor();
  expect(await promise.count()).toBe(0);
  proxy.clock.advance(HALF_HOUR_MS);
  await page.getByText('Pleat has stopped asking').waitFor({ state: 'detached' });
});
