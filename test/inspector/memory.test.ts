import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startAdmin, startConfigured } from '../admin/setup.js';
import { hasBrowser } from '../support/browser.js';
import { call, calling, user } from '../support/chats.js';
import { temporaryFolder, until } from '../support/proxy.js';
import { answer, button, inspect } from './setup.js';

/** A proxy with memory on, whose model saves what it is told to. */
async function startSaving(memory = {}) {
  const { server, proxy, admin } = await startAdmin({ tools: true }, { memory: { enabled: true, ...memory } });
  function save(title, content) {
    server.onChat = ({ body }) =>
      body.messages.at(-1).role === 'tool'
        ? { content: 'Saved.' }
        : calling(call('call_0', 'save_memory', { title, content }));
    return proxy.chat({ messages: [user('Remember this.')] });
  }
  const titles = async () => (await admin.get('/memory/anonymous/pages')).pages.map(({ title }) => title);
  return { proxy, admin, save, titles };
}

describe.skipIf(!hasBrowser)('rules and memory in a browser', () => {
  test("a save's card waits while hovered, Reject deletes the page, and Open shows it", async () => {
    const { proxy, save, titles } = await startSaving();
    const page = await inspect(proxy, 'Memory');
    await page.getByText('No pages yet').waitFor();
    await save('Mooring', 'Kestrel moors at Brest.');
    const card = page.getByRole('article', { name: 'Saved: Mooring' });
    const clock = () =>
      card
        .locator('.countdown')
        .evaluate((bar) => bar.getAnimations().map((one) => [one.effect.getTiming().duration, one.playState]));
    expect(await clock()).toEqual([[10_000, 'running']]);
    await card.getByText('Kestrel moors at Brest.').hover();
    expect(await clock()).toEqual([[10_000, 'paused']]);
    await button(card, 'Reject').click();
    await card.waitFor({ state: 'detached' });
    expect(await titles()).toEqual([]);

    await save('Paint', 'The hull is green.');
    await button(page, 'Open').click();
    await until(() => expect(page.url()).toContain('Paint.md'));
    expect(await page.locator('.markdown').innerText()).toContain('The hull is green.');
  });

  test('a card that nobody touched goes by itself, and its save stays in the list', async () => {
    const { proxy, admin, save, titles } = await startSaving();
    const page = await inspect(proxy, 'Memory', 'Unseen');
    await save('Mooring', 'Kestrel moors at Brest.');
    await page.locator('.save .countdown').evaluate((bar) => bar.getAnimations()[0].finish());
    await page.getByRole('article', { name: 'Saved: Mooring' }).waitFor({ state: 'detached' });
    await button(page.getByRole('article', { name: 'Mooring' }), 'Keep').click();
    await page.getByText('You have seen every save').waitFor();
    expect([await titles(), (await admin.get('/memory')).saves]).toEqual([['Mooring'], []]);
  });

  test('a proposal becomes a page only once it is accepted', async () => {
    const { proxy, save, titles } = await startSaving({ review: true });
    await save('Mooring', 'Kestrel moors at Brest.');
    await save('Paint', 'The hull is green.');
    const page = await inspect(proxy, 'Memory', 'Proposals');
    expect(await titles()).toEqual([]);
    await button(page.getByRole('article', { name: 'Paint' }), 'Reject').click();
    await button(page.getByRole('article', { name: 'Mooring' }), 'Accept').click();
    await page.getByText('Nothing waits for you').waitFor();
    expect(await titles()).toEqual(['Mooring']);
  });

  test('a page is written, opened from the graph, edited, linted and found', async () => {
    const { proxy } = await startSaving();
    const page = await inspect(proxy, 'Memory');
    await button(page, 'New page').click();
    await answer(page, 'Save', { Title: 'Quai à Brest', Content: 'Deep water.' });
    await page.getByRole('link', { name: 'Links' }).click();
    await page.locator('.graph circle').click();
    await button(page, 'Edit').click();
    await answer(page, 'Save', { Markdown: 'Ask the harbourmaster about [[Fees]].' });
    await page.getByLabel('Search pages').fill('harbourmaster');
    await page.getByRole('link', { name: /Quai à Brest.*harbourmaster/ }).waitFor();
    await page.getByRole('link', { name: 'Lint' }).click();
    expect(await page.getByRole('listitem').innerText()).toContain('No page is called [[Fees]].');
  });

  test("no label in a crowded graph covers another, and a hidden one shows at its dot's focus", async () => {
    const { proxy, admin } = await startSaving();
    for (let n = 0; n < 60; n++) {
      await admin.ok('POST', '/memory/anonymous/pages', {
        title: `Harbour note ${n}`,
        content: `[[Harbour note ${n >> 2}]]`,
      });
    }
    const page = await inspect(proxy, 'Memory', 'Links');
    const hidden = page.locator('.graph a:has(.crowded)').first();
    await hidden.waitFor();
    const boxes = await page
      .locator('.graph text:visible')
      .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
    const covers = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    expect(boxes.length).toBeGreaterThan(15);
    expect(boxes.filter((a) => boxes.some((b) => covers(a, b)))).toEqual([]);
    await hidden.focus();
    expect(await hidden.locator('text').isVisible()).toBe(true);
  });

  test('a rule group is made, priced as it is typed, and switched off', async () => {
    const { server, proxy } = await startAdmin({}, { rulesFile: join(await temporaryFolder(), 'rules.yaml') });
    const prompt = () => proxy.chat({ messages: [user('Hello')] }).then(() => server.chats.at(-1).text);
    const page = await inspect(proxy, 'Rules');
    await button(page, 'New group').click();
    await answer(page, 'Add', { Name: 'Tone' });
    await button(page, 'Add rule').click();
    await page.getByRole('textbox', { name: 'Rule' }).fill('Answer in French.');
    await page.getByText('about 4 tokens').waitFor();
    await answer(page, 'Save');
    expect(await prompt()).toContain('Answer in French.');

    await page.getByRole('switch', { name: 'Tone' }).click();
    await page.getByRole('switch', { name: 'Tone', checked: false }).waitFor();
    expect(await prompt()).toBe('Hello');
  });

  test('other wording is priced, and once saved reaches the next prompt', async () => {
    const { proxy, prompt } = await startConfigured('');
    const page = await inspect(proxy, 'Prompts');
    const cost = () => page.locator('dd').first().innerText().then(Number.parseInt);
    const full = await cost();
    await page.getByLabel('recallTool').fill('Look back.');
    await page.getByText('recallTool: Look back.').waitFor();
    expect(await cost()).toBeLessThan(full);
    await page.getByLabel(/^rules/).fill('Always:');
    await button(page, 'Save').click();
    await button(page, 'Save').waitFor({ state: 'detached' });
    expect(await prompt()).toMatch(/^Always:/);
  });

  test('wording that cannot be saved stays on the page, with the cause and the lines for the config', async () => {
    const page = await inspect((await startAdmin()).proxy, 'Prompts');
    await page.getByLabel('Style').selectOption('lite');
    await button(page, 'Save').click();
    expect(await page.getByRole('alert').innerText()).toMatch(/no config file.*\nprompts:\n {2}style: lite/s);
    expect(await page.getByLabel('Style').inputValue()).toBe('lite');
  });
});
