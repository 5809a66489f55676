import { describe, expect, test } from 'vitest';
import { startSession, TOKEN } from '../admin/setup.js';
import { hasBrowser } from '../support/browser.js';
import { chatOf, tag, user } from '../support/chats.js';
import { proxyFor, temporaryFolder, until } from '../support/proxy.js';
import { answer, button, inspect, notice, startSaving } from './setup.js';

/** Clicks wherever the pointer has been left. */
async function clickThere(page) {
  await page.mouse.down();
  await page.mouse.up();
}

describe.skipIf(!hasBrowser)('what stays still in a browser', () => {
  test('no save moves a card, a row, the page or the folder, and a deletion keeps its Undo', async () => {
    const keys = ['ann', 'bob'].map((name) => ({ name, key: `the-key-of-${name}` }));
    const { proxy, admin, save } = await startSaving({}, { keys });
    const saveFor = (name, title, content) => save(title, content, { authorization: `Bearer the-key-of-${name}` });
    const pagesOf = async (name) => (await admin.get(`/memory/${name}/pages`)).pages.map(({ path }) => path).sort();
    await saveFor('bob', 'Dog', 'Biscuit.');
    const page = await inspect(proxy, 'Memory');
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.locator('.markdown').getByText('Biscuit.').waitFor();

    await saveFor('ann', 'Cat', 'Tom.');
    await button(page.getByRole('article', { name: 'Saved: Cat' }), 'Reject').hover();
    await saveFor('bob', 'Car', 'A Volvo.');
    await page.getByRole('article', { name: 'Saved: Car' }).waitFor();
    await clickThere(page);
    await notice(page, 'The page is deleted.');
    expect([await pagesOf('ann'), await pagesOf('bob')]).toEqual([[], ['Car.md', 'Dog.md']]);

    expect(page.url()).toMatch(/#\/memory\/bob$/);
    await page.getByRole('link', { name: /^Car/ }).waitFor();
    await button(page, 'Delete').click();
    await answer(page, 'Delete');
    expect(await pagesOf('bob')).toEqual(['Car.md']);
    await saveFor('bob', 'Dog', 'Rex.');
    await button(page.getByRole('status'), 'Undo').click();
    await notice(page, 'back as Dog 2.md');

    await page.getByRole('link', { name: 'Unseen' }).click();
    const rows = () => page.locator('.sheet h3').allInnerTexts();
    await until(async () => expect(await rows()).toEqual(['Dog', 'Car']));
    await button(page.locator('.sheet'), 'Reject').first().hover();
    await saveFor('bob', 'Boat', 'Kestrel.');
    await until(async () => expect(await rows()).toEqual(['Dog', 'Car', 'Boat']));
    await clickThere(page);
    await until(async () => expect(await rows()).toEqual(['Car', 'Boat']));
    await page.mouse.move(0, 0);
    await until(async () => expect(await rows()).toEqual(['Boat', 'Car']));
  });

  test('the focus holds a list, keys step through modes unsaved, and a restart is outlived', async () => {
    const settings = { dataDir: await temporaryFolder() };
    const { server, proxy, admin, path, file, next } = await startSession({ settings, messages: chatOf(6) });
    await file(1, 4, { story: 'They met.' });
    const page = await inspect(proxy);
    await page.getByLabel('Search sessions').focus();
    await page.keyboard.press('Tab');
    await proxy.chat({ messages: [user('A later chat')] }, { 'x-session-id': 'later' });
    await page.getByRole('link', { name: 'A later chat' }).waitFor();
    expect(await page.locator('.lead a').first().innerText()).toContain(tag(0));
    await page.keyboard.press('Enter');

    await button(page, 'Last fold').press('Enter');
    await page.locator('.divider > summary:focus').waitFor();

    await button(page, 'Latest').click();
    const pin = button(page.locator('[data-number="12"]'), 'Pin');
    await pin.hover();
    await next();
    await page.locator('[data-number="14"]').waitFor();
    await clickThere(page);
    await notice(page, 'Pinned.');

    await page.getByLabel('Mode').focus();
    for (const key of ['ArrowDown', 'Escape', 'ArrowDown', 'ArrowDown', 'ArrowDown']) await page.keyboard.press(key);
    const mode = await page.getByLabel('Mode').inputValue();
    await page.keyboard.press('Enter');
    await notice(page, 'Mode changed.');
    const titles = (await admin.get(`${path}/changes`)).map(({ title }) => title);
    expect(titles).toEqual([`Set the mode to ${mode}`, 'Pin #12', 'File #1-4']);

    await proxy.close();
    await page.getByRole('link', { name: 'Last prompt' }).click();
    await page.getByRole('alert').getByText('Pleat does not answer').waitFor();
    await proxyFor(server, { ...settings, adminToken: TOKEN, port: Number(new URL(proxy.origin).port) });
    await page.locator('.message').first().waitFor();
    await page.getByRole('alert').waitFor({ state: 'detached' });
  });
});
