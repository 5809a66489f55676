import { inspectorLink } from '../../src/admin/token.js';
import { startAdmin, TOKEN } from '../admin/setup.js';
import { openPage } from '../support/browser.js';
import { call, calling, user } from '../support/chats.js';

export const button = (within, name) => within.getByRole('button', { name, exact: true });

/** Opens the inspector by its link, then follows the links with these names. */
export async function inspect(proxy, ...links) {
  const page = await openPage(inspectorLink(proxy.origin, TOKEN));
  for (const name of links) await page.getByRole('link', { name }).click();
  return page;
}

/** Fills the open dialog's fields by their labels, and sends it. */
export async function answer(page, action, fields = {}) {
  const dialog = page.getByRole('dialog');
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(String(value));
  await button(dialog, action).click();
  await dialog.waitFor({ state: 'detached' });
}

export const notice = (page, text) => page.getByRole('status').getByText(text).waitFor();

/** A proxy with memory on, whose model saves what it is told to. */
export async function startSaving(memory = {}, settings = {}) {
  const { server, proxy, admin } = await startAdmin(
    { tools: true },
    { memory: { enabled: true, ...memory }, ...settings },
  );
  function save(title, content, headers = {}) {
    server.onChat = ({ body }) =>
      body.messages.at(-1).role === 'tool'
        ? { content: 'Saved.' }
        : calling(call('call_0', 'save_memory', { title, content }));
    return proxy.chat({ messages: [user('Remember this.')] }, headers);
  }
  const titles = async () => (await admin.get('/memory/anonymous/pages')).pages.map(({ title }) => title);
  return { proxy, admin, save, titles };
}
