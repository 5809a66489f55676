import { describe, expect, test } from 'vitest';
import { startSession } from '../admin/setup.js';
import { hasBrowser } from '../support/browser.js';
import { user } from '../support/chats.js';
import { runPleat } from '../support/cli.js';
import { until } from '../support/proxy.js';
import { button, inspect, startSaving } from './setup.js';

describe.skipIf(!hasBrowser)('names, links and refusals in a browser', () => {
  test('C, C# and C++ are three pages, and the page, backlinks, graph and lint see the same links', async () => {
    const { proxy, admin } = await startSaving();
    const write = (title, content) => admin.ok('POST', '/memory/anonymous/pages', { title, content });
    const languages = ['C++', 'C#', 'C'];
    for (const title of [...languages, 'Évora']) await write(title, 'I know it.');
    await write(
      'Index',
      '[[C++]] [[C#]] [[C]] [[Node.js]]\n\n    [[Évora]] [[code]]\n\n<!-- [[Évora]] [[comment]] -->',
    );
    const page = await inspect(proxy, 'Memory');
    for (const name of languages) {
      await page.locator('.markdown').getByRole('link', { name, exact: true }).click();
      await page.getByRole('heading', { name, exact: true }).waitFor();
      await page.getByRole('navigation', { name: 'Linked from' }).getByRole('link', { name: 'Index' }).click();
    }
    await page.locator('.unlinked').waitFor();
    expect(await page.locator('.markdown :is(a, .unlinked)').allInnerTexts()).toEqual([...languages, 'Node.js']);
    await page.getByLabel('Search pages').fill('evo');
    const listed = page.getByRole('navigation', { name: 'Pages' }).locator('a > span');
    await until(async () => expect((await listed.allInnerTexts()).sort()).toEqual(['Index', 'Évora']));
    await page.getByRole('link', { name: 'Links' }).click();
    await page.getByText('5 pages and 3 links').waitFor();
    await page.getByRole('link', { name: 'Lint' }).click();
    expect(await page.getByText('No page is called').innerText()).toBe('No page is called [[Node.js]].');
  });

  test('a tenant and a user are shown by their Japanese names, and on the command line too', async () => {
    const { proxy, save } = await startSaving({}, { keys: [{ name: '営業', key: 'sales' }] });
    const page = await inspect(proxy, 'Memory');
    await page.getByText('No pages yet').waitFor();
    const tanaka = Buffer.from('田中').toString('latin1');
    await save('Mooring', 'At Brest.', { authorization: 'Bearer sales', 'x-user-id': tanaka });
    await page.getByText('Saved to memory for 営業+田中').waitFor();
    const folders = await page.getByLabel('Folder').locator('option').allInnerTexts();
    expect(folders.sort()).toEqual(['営業', '営業+田中 (1 waiting)']);
    await button(page, 'Open').click();
    await button(page, 'Delete').click();
    await page.getByRole('dialog').getByText('in the folder 営業+田中').waitFor();
    const flags = ['--owner', '営業+田中', '--data-dir', proxy.services.settings.dataDir];
    expect((await runPleat(['memory', 'list', ...flags])).stdout).toBe('営業+田中/Mooring.md\tMooring\n');
  });

  test('a proposal of spaces is refused', async () => {
    const { proxy, save, titles } = await startSaving({ review: true });
    await save('Mooring', 'At Brest.');
    const page = await inspect(proxy, 'Memory', 'Proposals');
    await button(page, 'Edit').click();
    const dialog = page.getByRole('dialog');
    await dialog.getByLabel('Content').fill('  ');
    await button(dialog, 'Accept').click();
    await dialog.getByText('A memory needs some content.').waitFor();
    expect(await titles()).toEqual([]);
  });

  test('the list finds "Café" by "cafe" and nothing by "anonymous", and a long title is refused in words', async () => {
    const { proxy, file } = await startSession();
    await file(1, 6);
    await proxy.chat({ messages: [user('Café hours')] }, { 'x-session-id': 'other' });
    await proxy.settle();
    const page = await inspect(proxy);
    const [search, rows] = [page.getByLabel('Search sessions'), page.locator('td.lead a')];
    await search.fill('anonymous');
    await page.getByText('No session matches').waitFor();
    await search.fill('cafe');
    expect(await rows.innerText()).toBe('Café hours');
    await search.fill('boat');
    await rows.filter({ hasText: 'tag0x' }).click();
    await page.getByRole('link', { name: 'Summaries' }).click();
    await button(page, 'Edit').click();
    const dialog = page.getByRole('dialog');
    await dialog.getByLabel('Title').fill('x'.repeat(201));
    await button(dialog, 'Save').click();
    await dialog.getByText('The field "title" must have at most 200 characters.').waitFor();
  });
});
