import { describe, expect, test } from 'vitest';
import { startSession, statuses } from '../admin/setup.js';
import { writesInFull } from '../admin/summaries.js';
import { hasBrowser } from '../support/browser.js';
import { chatOf, filler, tag, user } from '../support/chats.js';
import { until } from '../support/proxy.js';
import { answer, button, inspect, notice } from './setup.js';

describe.skipIf(!hasBrowser)('previews and undo in a browser', () => {
  test('Edit warns where a corrected value still stands, until it stands nowhere', async () => {
    const said = 'The band costs 1800 euros.';
    const { server, proxy, file, next } = await startSession({
      messages: chatOf(24).with(3, user(`${filler(40)} ${said}`)),
    });
    writesInFull(server, () => ({ title: 'Band 1800', story: said, facts: [{ subject: 'Band', value: said }] }));
    await file(1, 40);
    const page = await inspect(proxy, tag(0), 'Summaries');
    await page.setViewportSize({ width: 1280, height: 800 });
    await button(page, 'Edit').click();
    const dialog = page.getByRole('dialog');
    async function correct(name) {
      const field = dialog.getByRole('textbox', { name }).first();
      await field.fill((await field.inputValue()).replace('1800', '2100'));
    }
    await correct('Key facts');
    await dialog.getByText("“1800” still stands in this chapter's title and text.").waitFor();
    await correct('Title');
    await correct('Summary');
    await dialog.getByText('still stands').waitFor({ state: 'detached' });
    await answer(page, 'Save');
    expect((await next()).text).toMatch(/^(?!.*1800).*2100/s);
  });

  test('a fact is corrected in a chapter that has no story', async () => {
    const said = 'The band costs 1800 euros.';
    const { server, proxy, file, next, layout } = await startSession({
      messages: chatOf(8).with(3, user(`${filler(40)} ${said}`)),
    });
    const facts = [{ subject: 'Band', value: said }];
    server.onSummary = () => ({ content: JSON.stringify({ title: '', story: '', facts, topics: [], state: '' }) });
    await file(1, 8);
    const page = await inspect(proxy, tag(0), 'Summaries');
    await button(page, 'Edit').click();
    await answer(page, 'Save', { 'Key facts': 'Band: The band costs 2100 euros.' });
    expect((await layout()).summaries).toMatchObject([{ story: '', origin: 'person' }]);
    expect((await next()).text).toMatch(/^(?!.*1800).*2100/s);
  });

  test('a preview follows the chat behind its dialog, and moves no button', async () => {
    const { proxy, next } = await startSession();
    const page = await inspect(proxy, tag(0), 'Changes');
    await page.setViewportSize({ width: 1280, height: 800 });
    const held = [];
    await page.route('**/compact?preview=true', (route) => held.push(route));
    await button(page, 'Compact now').click();
    const dialog = page.getByRole('dialog');
    const places = async () => [
      await button(dialog, 'Compact').boundingBox(),
      await dialog.getByRole('textbox').boundingBox(),
    ];
    await until(() => expect(held).toHaveLength(1));
    const before = await places();
    await held[0].continue();
    await dialog.getByText('no longer sees #1-20').waitFor();
    expect(await places()).toEqual(before);

    await next();
    await until(() => expect(held).toHaveLength(2));
    await held[1].continue();
    await dialog.getByText('no longer sees #1-22').waitFor();
    await dialog.getByRole('textbox').fill('Prices.');
    await until(() => expect(held).toHaveLength(3));
    await held[2].fulfill({ json: { warning: filler(80), effects: [], undo: null } });
    await dialog.getByText(filler(80)).waitFor();
    expect((await places())[0].y).toBeCloseTo(before[0].y, 0);
  });

  test('Compact now does what its dialog says, and the list offers Redo for its undo', async () => {
    const { server, proxy, file, layout } = await startSession({ messages: chatOf(20) });
    writesInFull(server);
    await file(7, 12);
    const page = await inspect(proxy, tag(0), 'Changes');
    await page.setViewportSize({ width: 1280, height: 800 });
    await button(page, 'Compact now').click();
    const preview = page.getByRole('dialog').getByText('no longer sees #1-6, #13-36');
    const foreseen = await preview.innerText();
    await answer(page, 'Compact');
    await notice(page, foreseen);
    expect([foreseen.includes('deleted'), (await layout()).summaries.length]).toEqual([false, 3]);

    const row = (title) => page.getByRole('listitem').filter({ hasText: title });
    await button(row(/^Compact #/), 'Undo').click();
    await notice(page, 'Undone.');
    expect(statuses(await layout())).toEqual(['chapter 7-12 used']);
    await button(row('Undo: Compact #'), 'Redo').click();
    await notice(page, 'Done again.');
    expect((await layout()).summaries).toHaveLength(3);
  });

  test('Leave out stands beside Pin, says which summary goes, and shows in the transcript until it is put back', async () => {
    const { proxy, file, next } = await startSession({ messages: chatOf(6) });
    await file(1, 6);
    const page = await inspect(proxy, tag(0));
    await page.setViewportSize({ width: 1280, height: 800 });
    const message = page.locator('[data-number="3"]');
    async function press(name) {
      await message.hover();
      await button(message, name).click();
    }
    await press('Leave out');
    await page
      .getByRole('dialog')
      .getByText(/chapter #1-6 is deleted.*gets nothing of #3/)
      .waitFor();
    await answer(page, 'Leave out');
    await message.getByText('next: left out').waitFor();
    expect((await next()).text).not.toContain(tag(1));
    await page.mouse.move(0, 0);
    await message.getByText('Not sent: left out by hand').waitFor();

    await press('Put back');
    await notice(page, 'Put back.');
    await button(message, 'Leave out').waitFor({ state: 'attached' });
  });
});
