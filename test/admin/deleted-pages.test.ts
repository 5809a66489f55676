import { expect, test } from 'vitest';
import { startAdmin } from './setup.js';

const FOLDER = '/memory/anonymous';

async function start() {
  const { proxy, admin } = await startAdmin({}, { memory: { enabled: true } });
  const { memories, profiles } = proxy.services;
  return {
    admin,
    async save(content) {
      const note = JSON.stringify({ title: 'Dog', content });
      await memories.save({ owner: 'anonymous', profile: profiles.default, arguments: note });
      return (await admin.get('/memory')).saves[0];
    },
    async pages() {
      const { pages } = await memories.wiki.catalogue('anonymous');
      return Object.fromEntries([...pages].map(([path, { body }]) => [path, body]));
    },
  };
}

test.each([
  ['deleted', (admin) => admin.ok('DELETE', `${FOLDER}/page?path=Dog.md`)],
  ['rejected', (admin, { id }) => admin.ok('POST', `${FOLDER}/saves/${id}/reject`)],
])('a %s page comes back once, beside the one that the model has saved under its title', async (_, remove) => {
  const { admin, save, pages } = await start();
  const { undo } = await remove(admin, await save('Biscuit'));
  const later = await save('Rex');
  expect((await admin.get(`${FOLDER}/changes`))[0].undo).toBe(undo);

  const undone = await admin.ok('POST', undo);
  expect(undone.effects).toEqual([expect.stringContaining('back as Dog 2.md')]);
  expect(await pages()).toEqual({ 'Dog.md': 'Rex', 'Dog 2.md': 'Biscuit' });
  expect((await admin.get('/memory')).saves).toEqual([later]);
  expect((await admin.call('POST', undo)).status).toBe(409);

  await admin.ok('POST', undone.undo);
  expect(await pages()).toEqual({ 'Dog.md': 'Rex' });
});

test('a page that is back and has been edited does not come back a second time', async () => {
  const { admin, save, pages } = await start();
  const { version } = await save('Biscuit');
  const { undo } = await admin.ok('DELETE', `${FOLDER}/page?path=Dog.md`);
  await admin.ok('POST', undo);
  await admin.ok('PUT', `${FOLDER}/page?path=Dog.md`, { text: 'A beagle.', version });
  expect([(await admin.call('POST', undo)).status, await pages()]).toEqual([409, { 'Dog.md': 'A beagle.' }]);
});

test('a decision on a save that has gone leaves alone a later one of the same name', async () => {
  const { admin, save, pages } = await start();
  const { id, version } = await save('Biscuit');
  await admin.ok('DELETE', `${FOLDER}/page?path=Dog.md`);
  const later = await save('Rex');
  await admin.ok('POST', `${FOLDER}/saves/${id}/keep`, { version });
  expect((await admin.call('POST', `${FOLDER}/saves/${id}/reject`, { version })).status).toBe(404);
  expect([(await admin.get('/memory')).saves, await pages()]).toEqual([[later], { 'Dog.md': 'Rex' }]);
});

test.each(['title: Old\ntags: [boat]', 'tags: [boat]\nTitle: >\n  Old', '{ tags: [boat] }'])(
  'a page that is saved anew with the front matter %j gets the title that was asked for',
  async (front) => {
    const { admin } = await startAdmin();
    const content = `---\n${front}\n---\n\n# Old\nElm.`;
    const page = await admin.ok('POST', '/memory/anonymous/pages', { title: 'Keel: new', content });
    expect(page).toMatchObject({ title: 'Keel: new', text: expect.stringMatching(/tags: \[boat\].*# Old\nElm/s) });
  },
);
