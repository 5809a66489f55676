import { describe, expect, test } from 'vitest';
import { SESSION, startAdmin, startSession } from '../admin/setup.js';
import { hasBrowser } from '../support/browser.js';
import { assistant, call, calling, chatOf, filler, tag, user } from '../support/chats.js';
import { until } from '../support/proxy.js';
import { button, inspect } from './setup.js';

const settings = { summary: { model: 'none' } };
const SENTENCE = 'The Café sells (oak) pegs.';

/** The first message in view, and how far it is scrolled. */
const placeOn = (page) =>
  page.locator('.sheet').evaluate((sheet) => {
    const top = (element) => Math.round(element.getBoundingClientRect().top - sheet.getBoundingClientRect().top);
    const first = [...sheet.querySelectorAll('.message')].find((message) => top(message) >= 0);
    return [first?.dataset.at, first && top(first)];
  });

const isInView = (locator) =>
  locator.evaluate((element) => {
    const [own, sheet] = [element.getBoundingClientRect(), element.closest('.sheet').getBoundingClientRect()];
    return own.top >= sheet.top && own.bottom <= sheet.bottom;
  });

describe.skipIf(!hasBrowser)('what was sent, in a browser', () => {
  test('a sentence at the end of #53 of 600 is found in both views, and the reader keeps their place', async () => {
    const messages = chatOf(300, 6)
      .with(53, user(`${filler(1500)} ${SENTENCE}`))
      .with(400, assistant('No cafe sells (oak) here.'));
    const { proxy, next } = await startSession({ messages, window: 32_768, settings });
    const page = await inspect(proxy, tag(0));
    const current = page.locator('mark.current');
    for (const view of ['Transcript', 'Last prompt']) {
      await page.getByRole('link', { name: view }).click();
      await page.getByText(view === 'Transcript' ? '501–600 of 600' : '1–100 of').waitFor();
      await button(page, view === 'Transcript' ? 'Previous' : 'Next').click();
      await page.locator(`[data-at="${view === 'Transcript' ? 400 : 199}"]`).waitFor();
      await page.locator('.sheet').evaluate((sheet) => sheet.scrollTo(0, 1234));
      const place = await placeOn(page);

      await page.getByRole('searchbox').fill('CAFE sells (oak');
      await page.getByText('2 matches').waitFor();
      expect(await placeOn(page)).toEqual(place);
      if (view === 'Transcript')
        expect(await page.locator('.matches').innerText()).toMatch(/#53.*pegs\.\s+Sent whole/s);
      await page.keyboard.press('Enter');
      await until(async () => expect(await isInView(current)).toBe(true));
      expect(await page.locator('[data-number="53"] mark').innerText()).toBe('Café sells (oak');

      const found = await placeOn(page);
      await next(`More for ${view}.`);
      await page.getByRole('link', { name: 'Summaries' }).click();
      await page.getByRole('link', { name: view }).click();
      await until(async () => expect([await placeOn(page), await isInView(current)]).toEqual([found, true]));

      await button(page, 'Next match').click();
      await page.locator('[data-number="400"] mark.current').waitFor();
      await page.getByRole('searchbox').press('Escape');
      await until(async () => expect(await placeOn(page)).toEqual(place));
    }
  });

  test('Last prompt leaves page 3 when a fold shortens it, and an edit with /context does not change it', async () => {
    const chat = chatOf(130, 6);
    const { proxy } = await startSession({ messages: chat, settings });
    const page = await inspect(proxy, tag(0), 'Last prompt');
    for (const pages of ['101–200', '161–260']) {
      await button(page, 'Next').click();
      await page.getByText(pages).waitFor();
    }
    const small = { ...SESSION, 'x-context-window': '2048' };
    await proxy.chat({ messages: chat }, small);
    await page.getByText('added or changed by Pleat').waitFor();

    await proxy.chat(
      { messages: [...chat.with(-1, user('Never sent.')), assistant('Noted.'), user('/context')] },
      small,
    );
    await page.getByRole('link', { name: 'Transcript' }).click();
    await button(page, 'Latest').click();
    await page
      .locator('.message', { hasText: 'Never sent.' })
      .getByText('Not sent: arrived after the last prompt')
      .waitFor();
    await page.getByRole('link', { name: 'Last prompt' }).click();
    await page.locator('[data-number="259"]').getByText(tag(129)).waitFor();
    expect(await page.locator('.sheet').innerText()).not.toMatch(/Never sent|damaged/);
  });

  test('statuses, thinking, names, deferred tools and a recall round are all on the page', async () => {
    const { server, proxy } = await startAdmin({ tools: true }, settings);
    const replies = [
      calling(call('l1', 'load_tools', { names: ['chore_7'] })),
      calling(call('r1', 'recall_history', { messages: '20' })),
    ];
    server.onChat = () => replies.shift() ?? { content: 'Found.' };
    const tools = Array.from({ length: 60 }, (_, n) => ({
      type: 'function',
      function: { name: `chore_${n}`, description: filler(40, n), parameters: { type: 'object' } },
    }));
    const messages = chatOf(40)
      .with(-2, { ...assistant('Aye.'), name: 'Bosun', reasoning_content: 'Keep it short.' })
      .with(-1, user(`<system-reminder>Plan mode is on.</system-reminder>\nWhat was ${tag(5)} about?`));
    await proxy.chat({ messages, tools }, SESSION);
    await proxy.settle();
    expect(server.chats).toHaveLength(3);

    const page = await inspect(proxy, tag(0));
    const said = (number) => page.locator(`[data-number="${number}"]`).innerText();
    expect(await said(11)).toContain('Sent whole: recalled');
    expect(await said(20)).toContain('looked up by the model');
    expect(await said(30)).toContain('Not sent: folded, with no summary');
    expect(await said(78)).toMatch(/Bosun.*Sent whole.*Thinking\s+Keep it short\.\s+Aye\./s);
    expect(await said(79)).toMatch(/Reminder.*Plan mode is on/s);
    await page.locator('.chart').getByText('more in 2 earlier rounds').waitFor();
    await page.getByText('Context used').click();
    expect(await page.locator('.ring').innerText()).toMatch(/Deferred: \d+ tools.*chore_5\d/s);
  });
});
