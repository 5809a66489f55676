import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { SESSION, startConfigured, startSession, statuses } from '../admin/setup.js';
import { hasBrowser } from '../support/browser.js';
import { assistant, chatOf, tag, user } from '../support/chats.js';
import { temporaryFolder, until } from '../support/proxy.js';
import { answer, button, inspect, notice, startSaving } from './setup.js';

/** The second click comes once the page has moved on, as on a fast machine. */
async function doubleClick(page, target, hasMoved) {
  await target.click();
  await hasMoved();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

/** Sends the open dialog into a conflict, checks that both texts are there, and sends it again. */
async function overcome(page, field, theirs) {
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('textbox', { name: field, exact: true }).fill('Mine.');
  await button(dialog, 'Save').click();
  expect(await dialog.getByRole('alert').innerText()).toMatch(new RegExp(`changed meanwhile.*${theirs}`, 's'));
  expect(await dialog.getByRole('textbox', { name: field, exact: true }).inputValue()).toBe('Mine.');
  await answer(page, 'Save');
}

describe.skipIf(!hasBrowser)('effects, undo and conflicts in a browser', () => {
  test('a dialog says what will go, the notice says what went, and both Undo and the list take it back', async () => {
    const { proxy, admin, file, layout, next } = await startSession({ messages: chatOf(24) });
    const [first] = [await file(1, 20), await file(21, 38)];
    const page = await inspect(proxy, tag(0), 'Summaries');
    await button(page, 'File a range').click();
    await page.getByLabel('First message').fill('19');
    await page.getByLabel('Last message').fill('22');
    await page.getByRole('dialog').getByText('#1-20 and chapter #21-38 are replaced').waitFor();
    await answer(page, 'File');
    await notice(page, '#1-20 and chapter #21-38 are replaced');
    await button(page, 'Undo').click();
    await notice(page, 'Undone.');
    expect(statuses(await layout())).toEqual(['chapter 1-20 used', 'chapter 21-38 used']);

    await button(page.getByRole('article', { name: 'Chapter #1–20' }), 'Edit').click();
    await page.getByRole('dialog').getByText('Nothing changes.').waitFor();
    await admin.ok('PATCH', first, { story: 'Theirs.' });
    await overcome(page, 'Summary', 'Theirs');
    expect((await next()).text).toContain('Mine.');

    await page.reload();
    await page.getByRole('link', { name: 'Changes' }).click();
    await button(page.getByRole('listitem').first(), 'Undo').click();
    await notice(page, 'Undone.');
    expect((await next()).text).toContain('Theirs.');
  });

  test('a draft is announced as one, and a text that was not shown is not approved', async () => {
    const { proxy, admin, path, layout } = await startSession({ settings: { summary: { approval: true } } });
    const page = await inspect(proxy, tag(0), 'Summaries');
    await button(page, 'Compact now').click();
    await answer(page, 'Compact');
    await notice(page, 'still a draft');
    // So that no read of the layout is still under way.
    await page.reload();
    await button(page, 'Approve').waitFor();
    await page.route('**/layout', () => {});
    await admin.ok('PATCH', `${path}/summaries/${(await layout()).summaries[0].id}`, { story: 'Unseen.' });
    await button(page, 'Approve').click();
    await button(page.getByRole('dialog'), 'Approve').click();
    expect(await page.getByRole('alert').innerText()).toContain('Unseen.');
    expect(statuses(await layout())).toEqual(['chapter 1-20 draft']);
    await answer(page, 'Approve');
    expect(statuses(await layout())).toEqual(['chapter 1-20 used']);
  });

  test('a pin without room is marked, and the mode shown is the one that the next request gets', async () => {
    const messages = chatOf(30).with(1, { role: 'user', content: `${tag(0)} ${'keel '.repeat(4000)}` });
    const { proxy, admin, path, next } = await startSession({
      messages,
      window: 4096,
      settings: { summary: { model: 'none' } },
    });
    const page = await inspect(proxy, tag(0));
    await button(page.locator('[data-number="1"]'), 'Pin').click();
    await page.getByRole('dialog').getByText('not sent for lack of room: #1').waitFor();
    await answer(page, 'Pin');
    await page.getByText('pinned, but no room').waitFor();

    await admin.ok('PATCH', path, { profile: 'story' });
    await next();
    await admin.ok('PATCH', path, { profile: null });
    await page.reload();
    expect(await page.getByLabel('Mode').locator('option:checked').innerText()).toBe('default (auto)');
    await proxy.chat(
      { messages: [...messages, assistant('Noted.'), user('And then?')] },
      { ...SESSION, 'x-context-mode': 'detail' },
    );
    await page.getByText("the client's header sets detail").waitFor();
  });

  test('a double click decides on one row only, and Undo brings that back', async () => {
    const rulesFile = join(await temporaryFolder(), 'rules.yaml');
    const { proxy, admin, save, titles } = await startSaving({}, { rulesFile });
    for (const name of ['Ann', 'Bob']) {
      await save(name, 'A sailor.');
      await proxy.services.memories.propose('anonymous', [`${name}'s boat: a sloop`]);
      await admin.ok('POST', '/rules', { edit: { action: 'addGroup', group: name } });
    }
    const page = await inspect(proxy);
    for (const [links, action, left] of [
      [['Memory', 'Unseen'], 'Reject', async () => (await titles()).length],
      [['Proposals'], 'Accept', async () => (await admin.get('/memory/anonymous/proposals')).length],
      [['Rules'], 'Delete group', async () => (await admin.get('/rules')).groups.length],
    ]) {
      for (const name of links) await page.getByRole('link', { name }).click();
      const buttons = button(page, action);
      await doubleClick(page, buttons.first(), () => until(async () => expect(await buttons.count()).toBe(1)));
      await button(page.getByRole('status'), 'Undo').click();
      await notice(page, 'Undone.');
      expect(await left(), action).toBe(2);
    }
  });

  test('after a conflict on a rule or a page, the typed text is kept and can be saved', async () => {
    const { proxy, admin, prompt } = await startConfigured('');
    const page = await inspect(proxy, 'Rules');
    await button(page, 'Edit').click();
    await admin.ok('POST', '/rules', { edit: { action: 'editRule', group: 'Tone', index: 0, text: 'Theirs.' } });
    await overcome(page, 'Rule', 'Theirs');
    expect(await prompt()).toContain('- Mine.');

    const { version } = await admin.ok('POST', '/memory/anonymous/pages', { title: 'Keel', content: 'Oak.' });
    const path = '/memory/anonymous/page?path=Keel.md';
    await page.getByRole('link', { name: 'Memory' }).click();
    await button(page, 'Edit').click();
    await admin.ok('PUT', path, { text: 'Theirs.', version });
    await overcome(page, 'Markdown', 'Theirs');
    expect((await admin.get(path)).text).toBe('Mine.');
  });

  test("unsaved wording outlasts leaving the page, no notice covers Save, and another tab's wording stays", async () => {
    const { proxy, admin, reload } = await startConfigured('');
    const page = await inspect(proxy, 'Prompts');
    await page.getByLabel(/^facts/).fill('Aim:');
    await page.getByRole('link', { name: 'Sessions' }).click();
    await admin.ok('PUT', '/prompts', { style: 'auto', text: { rules: 'Always:' } });
    page.on('dialog', (asked) => asked.accept());
    await page.reload();
    await page.getByRole('link', { name: 'Rules' }).click();
    await page.getByRole('switch').click();
    await page.getByRole('link', { name: 'Prompts' }).click();
    const [save, toast] = [await button(page, 'Save').boundingBox(), await page.locator('.toast').boundingBox()];
    expect(toast.y + toast.height).toBeLessThan(save.y);

    await button(page, 'Save').click();
    expect(await page.getByRole('alert').innerText()).toMatch(/changed meanwhile.*Always:/s);
    await button(page, 'Save').click();
    await notice(page, 'Saved.');
    expect(reload().settings.prompts.text).toEqual({ rules: 'Always:', facts: 'Aim:' });
  });
});
