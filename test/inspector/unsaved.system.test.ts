import { describe, expect, test } from 'vitest';
import { startConfigured, startSession, TOKEN } from '../admin/setup.js';
import { hasBrowser } from '../support/browser.js';
import { chatOf, filler, tag } from '../support/chats.js';
import { answer, button, inspect, startSaving } from './setup.js';

const field = (page, name) => page.getByRole('dialog').getByRole('textbox', { name });
const unsavedTab = (page) => page.getByRole('link', { name: /^Unsaved/ });

async function leave(page) {
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

/** Opens the only unsaved text from the list, and saves it in the other way that its failure offers. */
async function rescue(page, way, [failing, saving] = ['Save', 'Save']) {
  await unsavedTab(page).click();
  await button(page, 'Continue').click();
  await button(page.getByRole('dialog'), failing).click();
  await button(page.getByRole('dialog'), way).click();
  await page.getByRole('heading', { name: way }).waitFor();
  await answer(page, saving);
  expect(await unsavedTab(page).count()).toBe(0);
}

describe.skipIf(!hasBrowser)('unsaved text in a browser', () => {
  test('a summary outlasts Escape, a reload, a conflict and its chapter, and Save stays in view', async () => {
    const { server, proxy, admin, path, file, layout } = await startSession({ messages: chatOf(8) });
    const chapter = await file(1, 4, { story: filler(300) });
    const second = await file(5, 8, { story: 'Two.' });
    const page = await inspect(proxy, tag(0), 'Summaries');
    await page.setViewportSize({ width: 1280, height: 800 });
    const edit = (at) => button(page, 'Edit').nth(at).click();
    await edit(0);
    await field(page, 'Summary').fill('Mine.');
    await leave(page);
    await edit(1);
    expect(await field(page, 'Summary').inputValue()).toBe('Two.');
    await leave(page);

    const theirs = {
      title: 'Refit',
      facts: [{ subject: 'Mast', value: 'spruce' }],
      topics: ['rigging'],
      state: 'Afloat.',
    };
    await admin.ok('PATCH', chapter, theirs);
    await edit(0);
    await page.reload();
    await page.locator('dialog [name=title]:focus').waitFor();
    expect(await field(page, 'Summary').inputValue()).toBe('Mine.');
    await button(page, 'Save').click();
    expect(await page.getByRole('alert').innerText()).toMatch(/meanwhile.*Refit.*Mast: spruce.*rigging.*Afloat/s);
    // The second click of a double click does not go over it.
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    expect(await page.getByRole('alert').count()).toBe(1);
    const [save, edge] = [await button(page, 'Save').boundingBox(), await page.getByRole('dialog').boundingBox()];
    expect(save.y + save.height).toBeLessThan(Math.min(800, edge.y + edge.height));
    await answer(page, 'Save');
    expect((await layout()).summaries[0]).toMatchObject({ ...theirs, story: 'Mine.' });
    expect(await unsavedTab(page).count()).toBe(0);

    await page.getByText('Mine.').waitFor();
    await edit(0);
    await field(page, 'Summary').fill('Still mine.');
    await page.goBack();
    await admin.ok('POST', `${chapter}/revert`);
    await rescue(page, 'Save as a new chapter');
    expect((await layout()).summaries[0]).toMatchObject({ ...theirs, story: 'Still mine.', first: 1, last: 4 });

    const onSecond = (name) => button(page.getByRole('article', { name: /^Chapter #5/ }), name).click();
    await onSecond('Change range');
    await page.getByRole('checkbox').check();
    await leave(page);
    await onSecond('Change range');
    expect(await page.getByRole('checkbox').isChecked()).toBe(true);
    await page.getByRole('checkbox').uncheck();
    await button(page, 'Cancel').click();

    await onSecond('Rewrite');
    await field(page, 'must keep').fill('Every knot.');
    await leave(page);
    await admin.ok('POST', `${second}/revert`);
    await rescue(page, 'File a range', ['Rewrite', 'File']);
    expect((await layout()).summaries[1]).toMatchObject({ origin: 'model', first: 5, last: 8 });
    expect(server.requests.some(({ raw }) => raw.includes('Every knot.'))).toBe(true);

    await button(page, 'Compact now').click();
    await field(page, 'must keep').fill('Every price.');
    await leave(page);
    await admin.ok('DELETE', path);
    await unsavedTab(page).click();
    await page.getByRole('article').getByText('a session that is gone').waitFor();
    await page.getByText('Every price.').waitFor();
    await button(page, 'Discard').click();
    await answer(page, 'Discard');
    await page.getByText('Nothing is unsaved').waitFor();
  });

  test('a proposal that someone has rejected meanwhile is saved as a page', async () => {
    const { proxy, admin, save } = await startSaving({ review: true });
    await save('Dog', 'Biscuit.');
    const page = await inspect(proxy, 'Memory', 'Proposals');
    await button(page, 'Edit').click();
    await field(page, 'Content').fill('Biscuit, a beagle.');
    const [{ id }] = await admin.get('/memory/anonymous/proposals');
    await admin.ok('POST', `/memory/anonymous/proposals/${id}/reject`);
    await button(page.getByRole('dialog'), 'Accept').click();
    await button(page, 'Save as a new page').click();
    await answer(page, 'Save');
    await page.locator('.markdown').getByText('Biscuit, a beagle.').waitFor();
    expect(await unsavedTab(page).count()).toBe(0);
  });

  test('a page, a rule and wording are kept apart, outlast a failed save and Lock, and are saved anew', async () => {
    const { proxy, admin } = await startConfigured('');
    for (const owner of ['anonymous', 'bob']) {
      await admin.ok('POST', `/memory/${owner}/pages`, { title: 'Keel', content: `Oak, says ${owner}.` });
    }
    const page = await inspect(proxy, 'Memory');
    const text = '---\ntags: [boat]\n---\n\nElm.\n';
    await button(page, 'Edit').click();
    await field(page, 'Markdown').fill(text);
    await page.route('**/page?*', (route) => (route.request().method() === 'PUT' ? route.abort() : route.fallback()));
    await button(page, 'Save').click();
    await page.getByRole('dialog').getByText('Pleat does not answer').waitFor();
    await page.unrouteAll();
    await button(page, 'Keep for later').click();

    await page.getByLabel('Folder').selectOption('bob');
    await page.getByText('Oak, says bob.').waitFor();
    await button(page, 'Edit').click();
    expect(await field(page, 'Markdown').inputValue()).toContain('says bob');
    await field(page, 'Markdown').fill('Never mind.');
    await button(page, 'Discard').click();
    await admin.ok('DELETE', '/memory/anonymous/page?path=Keel.md');
    await rescue(page, 'Save as a new page');
    expect((await admin.get('/memory/anonymous/page?path=Keel.md')).text).toBe(text.replace('\n', '\ntitle: Keel\n'));

    await page.getByRole('link', { name: 'Rules' }).click();
    await button(page, 'Edit').click();
    await field(page, 'Rule').fill('Be kind.');
    await leave(page);
    await admin.ok('POST', '/rules', { edit: { action: 'deleteRule', group: 'Tone', index: 0 } });
    await admin.ok('POST', '/rules', { edit: { action: 'deleteGroup', group: 'Tone' } });
    await button(page, 'Lock').click();
    await page.getByLabel('Admin token').fill(TOKEN);
    await page.keyboard.press('Enter');
    await rescue(page, 'Save as a new rule');
    expect((await admin.get('/rules')).groups).toMatchObject([{ name: 'Tone', rules: [{ text: 'Be kind.' }] }]);

    await page.getByRole('link', { name: 'Prompts' }).click();
    await page.getByLabel(/^rules/).fill('Always:');
    await unsavedTab(page).click();
    await button(page, 'Continue').click();
    expect(await page.getByLabel(/^rules/).inputValue()).toBe('Always:');
    await button(page, 'Discard').click();
    await unsavedTab(page).waitFor({ state: 'detached' });
  });
});
