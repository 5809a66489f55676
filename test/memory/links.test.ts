import { expect, test } from 'vitest';
import { opened } from './helpers.js';

/** The title of the page that each link opens, or null. */
async function titlesFor({ wiki, write }, links) {
  write('Index.md', links.join('\n\n'));
  const found = (await wiki.linksOf('ann', 'Index.md')).links;
  return Promise.all(found.map(async ({ to }) => to && (await wiki.read('ann', to)).title));
}

const TITLES = ['C++', 'C#', 'C--', 'C', 'C 2', 'Go!', 'Go', 'A/B', 'A B', 'A-B', '#1'];

test.each([[TITLES], [TITLES.toReversed()]])(
  'titles that are alike each get their own page and link',
  async (titles) => {
    const memory = opened();
    for (const [at, title] of titles.entries()) await memory.wiki.create('ann', { title, content: `Note ${at}` });
    expect(
      await titlesFor(
        memory,
        titles.map((title) => `[[${title}]]`),
      ),
    ).toEqual(titles);
  },
);

test('the same words are saved again under a title that has the same file name', async () => {
  const { save, wiki } = opened();
  for (const title of ['F', 'F#', 'F#']) await save(title, 'I know it.');
  expect((await wiki.list('ann')).map(({ title }) => title).sort()).toEqual(['F', 'F#']);
});

test('a page is still found by the name of its file, and by a name that is only like its own', async () => {
  const memory = opened({
    'C.md': '---\ntitle: C++\n---\n',
    'C 2.md': '---\ntitle: C#\n---\n',
    'dog.md': '# Biscuit',
    'pets.md': '# Dog',
    'My Boat.md': '',
  });
  const links = ['[[C]]', '[[c 2]]', '[a](C.md)', '[[Dog]]', '[[my_boat]]'];
  expect(await titlesFor(memory, links)).toEqual(['C++', 'C#', 'C++', 'Biscuit', 'My Boat']);
});

test('a "#" starts a heading only where it is no part of a name', async () => {
  const memory = opened({ 'F.md': '## Types', 'C.md': '', 'C#.md': '' });
  const opens = {
    '[[F#]]': null,
    '[[F# basics]]': null,
    '[a](F%23.md)': null,
    '[[F#Any]]': 'F',
    '[[F # Types]]': 'F',
    '[[F##Types]]': 'F',
    '[[C##Generics]]': 'C#',
    '[b](C%23.md#top)': 'C#',
    '[[#Top]]': 'Index',
  };
  expect(await titlesFor(memory, Object.keys(opens))).toEqual(Object.values(opens));
});

test('lint reports a name with a dot unless the folder has such a file, and nothing in code or a comment', async () => {
  const { wiki } = opened({
    'Index.md': [
      '[[Node.js]] [[Plan.pdf#page=2]] ![[far.png]] [far](../far.pdf) ![[Embedded]]',
      '    [[indented]]',
      '~~~\n[[tildes]]\n~~~',
      '````\n```\n[[nested]]\n```\n````',
      '``a ` [[span]]`` \\[[escaped]] <!-- [[inline]] -->',
      '<!--\n[[comment]] [a](comment.md)\n-->',
      '> - **[[Deep]]**',
    ].join('\n\n'),
    'files/plan.pdf': '',
  });
  expect((await wiki.lint('ann')).map(({ detail }) => detail)).toEqual(
    ['Node.js', 'Embedded', 'Deep'].map((name) => `No page is called [[${name}]].`),
  );
});
