import { inspectorLink } from '../../src/admin/token.js';
import { TOKEN } from '../admin/setup.js';
import { openPage } from '../support/browser.js';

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
