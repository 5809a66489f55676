import { describe, expect, test } from 'vitest';
import { inspectorLink } from '../../src/admin/token.js';
import { startConfigured, startSession, TOKEN } from '../admin/setup.js';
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

  test("another person's change to the rules brings no other rule under the pointer", async () => {
    const { proxy, admin } = await startConfigured('');
    const edit = (change) => admin.ok('POST', '/rules', { edit: { group: 'Tone', ...change } });
    for (const text of ['Be kind.', 'Be exact.']) await edit({ action: 'addRule', text });
    const page = await inspect(proxy, 'Rules');
    await button(page.getByRole('listitem').filter({ hasText: 'Be kind.' }), 'Delete').hover();
    await edit({ action: 'deleteRule', index: 0 });
    await edit({ action: 'addRule', text: 'Be calm.' });
    await page.getByRole('region', { name: 'Tone' }).getByText('Be calm.').waitFor();
    await clickThere(page);
    await page.getByRole('dialog').getByText('Be kind.').waitFor();
    await answer(page, 'Delete');
    expect((await admin.get('/rules')).groups[0].rules.map(({ text }) => text)).toEqual(['Be exact.', 'Be calm.']);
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

    await page.getByRole('link', { name: 'Summaries' }).click();
    const place = await button(page, 'Revert').boundingBox();
    const stopped = { ...(await admin.get(`${path}/layout`)), rest: 'Pleat has stopped asking the model.' };
    await page.route('**/layout*', (route) => route.fulfill({ json: stopped }));
    await next();
    await page.getByText(stopped.rest).waitFor();
    expect(await button(page, 'Revert').boundingBox()).toEqual(place);
    await page.unrouteAll();

    await proxy.close();
    await page.getByRole('link', { name: 'Last prompt' }).click();
    await page.getByRole('alert').getByText('Pleat does not answer').waitFor();
    const port = Number(new URL(proxy.origin).port);
    const second = await proxyFor(server, { ...settings, adminToken: TOKEN, port });
    await page.locator('.message').first().waitFor();
    await page.getByRole('alert').waitFor({ state: 'detached' });

    // With a new token, the page asks for it, and then has the same view and the typed text again.
    await button(page, 'Compact now').click();
    await page.getByLabel('must keep').fill('Every price.');
    await second.close();
    await proxyFor(server, { ...settings, adminToken: 'another-admin-token', port });
    await page.getByLabel('Admin token').fill(inspectorLink(proxy.origin, 'another-admin-token'));
    await page.keyboard.press('Enter');
    await page.getByLabel('Search the prompt').waitFor();
    expect(await page.getByLabel('must keep').inputValue()).toBe('Every price.');
  });
});
