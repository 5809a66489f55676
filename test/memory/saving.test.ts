import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isOwner, ownerName } from '../../src/memory/names.js';
import { looksSecret } from '../../src/memory/secrets.js';
import { ANSWERS } from '../../src/memory/tool.js';
import { opened, put, scratch } from './helpers.js';

const paths = async (wiki) => (await wiki.list('ann')).map(({ path }) => path).sort();

test('a save is a private page, and is found at once', async () => {
  const { save, ask, wiki } = opened();
  expect(await save('Dog: name', 'Biscuit')).toBe(ANSWERS.saved);
  expect(await ask('my dog')).toMatch(/\[Dog: name, \w+ \d{4}-\d\d-\d\d\] Biscuit/);
  expect(statSync(wiki.root).mode & 0o777).toBe(0o700);
  expect(statSync(wiki.pathOf('ann', 'Dog name.md')).mode & 0o777).toBe(0o600);
});

test('a save never overwrites, and is not made twice', async () => {
  const { save, wiki } = opened({ 'dog.md': 'Rex' });
  expect(await save('Dog', 'Biscuit')).toBe(ANSWERS.saved);
  expect(await save('DOG', 'biscuit.')).toBe(ANSWERS.known);
  expect(await save('Snack', 'Biscuit')).toBe(ANSWERS.saved);
  expect(await paths(wiki)).toEqual(['Dog 2.md', 'Snack.md', 'dog.md']);
  expect(readFileSync(wiki.pathOf('ann', 'dog.md'), 'utf8')).toBe('Rex');
});

test('replicas that save under one title at once lose nothing', async () => {
  const memoryDir = scratch();
  const replicas = [1, 2, 3].map(() => opened({}, { memoryDir }));
  await Promise.all(replicas.flatMap(({ save }, n) => [save('Note', `fact ${n}`), save('Same', 'one fact')]));
  expect(await paths(replicas[0].wiki)).toEqual(['Note 2.md', 'Note 3.md', 'Note.md', 'Same.md']);
});

test('no title leads out of the folder, or to a hidden file', async () => {
  const { save, wiki } = opened({}, { memoryDir: scratch() });
  const titles = [
    '../bob/x',
    '/x',
    '..',
    '.pleat',
    'a\\..\\b',
    'CON',
    'a\0b',
    '𠮷'.repeat(300),
    '\ud800',
    'x\n---\ny: z',
  ];
  for (const [n, title] of titles.entries()) expect(await save(title, `fact ${n}`)).toBe(ANSWERS.saved);
  expect(readdirSync(wiki.root)).toEqual(['ann']);
  expect((await paths(wiki)).filter((path) => !path.includes('/'))).toHaveLength(titles.length);
});

test('no path, owner or link reads outside the folder', async () => {
  const { wiki, ask } = opened({ 'a.md': 'x' });
  symlinkSync(put(wiki.pathOf('bob', 'Dog.md'), 'Rex'), wiki.pathOf('ann', 'Dog.md'));
  await expect(wiki.read('ann', '../bob/Dog.md')).rejects.toMatchObject({ kind: 'missing' });
  await expect(wiki.delete('ann', '../bob/Dog.md')).rejects.toMatchObject({ kind: 'missing' });
  await expect(wiki.list('..')).rejects.toMatchObject({ kind: 'invalid' });
  expect(await ask('dog')).toBe('');
});

test('the header names a folder under the tenant', () => {
  const { memories } = opened({}, { memoryUserHeader: 'X-User' });
  expect(memories.ownerOf('web', { 'x-user': 'ann@example.org' })).toBe('web+ann@example.org');
  expect(memories.ownerOf('web', { 'x-user': ' ' })).toBe('web');
  expect(opened().memories.ownerOf('web', { 'x-who': 'ann' })).toBe('web');
  expect(ownerName('web+ann')).not.toBe(ownerName('web', 'ann'));
  expect(ownerName('web', 'Ann').toLowerCase()).not.toBe(ownerName('web', 'ann'));
  const name = fc.string({ minLength: 1, maxLength: 300 });
  fc.assert(
    fc.property(name, name, (tenant, user) => isOwner(ownerName(tenant, user))),
    { seed: 1 },
  );
});

test.each(['', '{', 'null', '[]', '{"title":"a"}', '{"content":" "}', '{"content":{}}'])(
  'arguments %j get help',
  async (json) => {
    const { memories, owner, profile } = opened();
    expect(await memories.save({ owner, profile, arguments: json })).toBe(ANSWERS.usage);
  },
);

test.each([
  `Use sk-${'aB3'.repeat(10)}`,
  `ghp_${'aB3'.repeat(12)}`,
  '-----BEGIN OPENSSH PRIVATE KEY-----',
  'postgres://app:letmein@db/app',
  'My password is swordfish',
  'The password for the router is Tr0ub4dor and nothing else',
  'Wifi password\nhunter2',
  'DB_PASSWORD=letmein',
  '{"api_key": "0123456789abcdef"}',
  'Her PIN is 4821.',
  '我的密码是abc12345',
])('%j is refused', async (content) => {
  const { save, wiki, memories, review } = opened();
  expect(await save('Note', content)).toBe(ANSWERS.secret);
  await expect(wiki.create('ann', { title: 'Note', content })).rejects.toMatchObject({ kind: 'invalid' });
  await memories.propose('ann', [content]);
  expect([await wiki.list('ann'), await review.proposals('ann')]).toEqual([[], []]);
});

test.each([
  'The password is kept in the safe.',
  'The password is required.',
  'API key: $OPENAI_API_KEY',
  'The token is refreshed hourly.',
  'My bank password is expiring.',
  'The wifi password was rotated',
  'Prefers sk-learn-style-interfaces-everywhere',
  'The fix is commit 3ebe944f0a8a7a240169ffb19ffa47d2c888bc48',
  'See https://example.org:8443/a@b',
])('%j is no secret', (text) => {
  expect(looksSecret(text)).toBe(false);
});

test('an edit is refused only for a secret that it adds, and the refusal names the line', async () => {
  const text = '# Router\n\nPassword: sailing\n';
  const { wiki } = opened({ 'a.md': text });
  const { version } = await wiki.update('ann', 'a.md', `${text}In the hall.`, (await wiki.read('ann', 'a.md')).version);
  await expect(wiki.update('ann', 'a.md', `${text}\nPIN: 4711`, version)).rejects.toThrow('line 5 looks');
  await expect(wiki.create('ann', { title: 'Door', content: 'Blue.\nPassword: sailing' })).rejects.toThrow(
    'line 2 looks',
  );
});

test('a link is read in a table, by the end of a path, to any attachment, and as Markdown', async () => {
  const { wiki } = opened({
    'Notes/Index.md': [
      '| [[Tabled\\|label]] | [[People/Sam]] | [[Board.canvas]] |',
      '[a](../My%20Boat.md#keel) [b](<Near (old).md> "Title") [c](https://example.org/a.md) [d](#top) [e](Gone.md) [f][r]',
      '',
      '[r]: Ref.md',
      '[Note]: this is no link',
    ].join('\n'),
    'Boards/Board.canvas': '{}',
    ...Object.fromEntries(
      ['Tabled', 'Notes/People/Sam', 'My Boat', 'Near (old)', 'Notes/Near (old)', 'Ref'].map((name) => [
        `${name}.md`,
        '',
      ]),
    ),
  });
  const { links, broken } = await wiki.graph('ann');
  expect(links.map(({ to }) => to)).toEqual([
    'Tabled.md',
    'Notes/People/Sam.md',
    'My Boat.md',
    'Notes/Near (old).md',
    'Ref.md',
  ]);
  expect(broken).toEqual([{ from: 'Notes/Index.md', target: 'Gone.md' }]);
});

test('an edit needs the version that was read', async () => {
  const { wiki, write } = opened({ 'a.md': '\ufeffone\r\n' });
  const page = await wiki.update('ann', 'a.md', 'two', (await wiki.read('ann', 'a.md')).version);
  write('a.md', 'three');
  await expect(wiki.update('ann', 'a.md', 'four', page.version)).rejects.toMatchObject({ kind: 'conflict' });
  expect([page.body, (await wiki.read('ann', 'a.md')).body]).toEqual(['two', 'three']);
  expect(readdirSync(wiki.pathOf('ann'))).toEqual(['a.md']);
});

test('proposals wait, reach every replica, and never come twice', async () => {
  const memoryDir = scratch();
  const { memories, ask } = opened({ 'Me.md': '- Home: Porto\n- Job: baker' }, { memoryDir });
  const { review } = opened({}, { memoryDir });
  const facts = ['Dog: Biscuit', 'Car: Volvo', 'dog:  biscuit.', 'Home: Porto', ' '];
  await memories.propose('ann', facts);
  const waiting = Object.fromEntries((await review.proposals('ann')).map(({ title, id }) => [title, id]));
  expect(Object.keys(waiting).sort()).toEqual(['Car', 'Dog']);
  expect(await ask('dog')).toBe('');
  await review.accept('ann', waiting.Dog, { content: 'Called Biscuit' });
  await review.reject('ann', waiting.Car);
  await memories.propose('ann', facts);
  expect(await review.proposals('ann')).toEqual([]);
  expect(await ask('dog')).toContain('Called Biscuit');
  await expect(review.accept('ann', waiting.Car)).rejects.toMatchObject({ kind: 'missing' });
});

test("under review, the model's save is a proposal", async () => {
  const { save, wiki, review } = opened({}, { memory: { review: true } });
  expect(await save('Dog', 'Biscuit')).toBe(ANSWERS.waiting);
  expect(await wiki.list('ann')).toEqual([]);
  expect(await review.proposals('ann')).toMatchObject([{ title: 'Dog', content: 'Biscuit', source: 'model' }]);
});

test('a save stays listed until it is seen or rejected, and rejecting spares an edited page', async () => {
  const { save, review, wiki, write, memories } = opened();
  for (const title of ['Car', 'Dog', 'Job']) await save(title, 'a fact');
  const ids = Object.fromEntries((await review.unseen('ann')).map(({ title, id }) => [title, id]));
  write('Job.md', 'my own words');
  await review.markSeen('ann', ids.Car);
  await review.rejectSave('ann', ids.Dog);
  await expect(review.rejectSave('ann', ids.Job)).rejects.toMatchObject({ kind: 'conflict' });
  await memories.propose('ann', ['Dog: a fact']);
  expect(await review.proposals('ann')).toEqual([]);
  expect(await review.unseen('ann')).toMatchObject([{ path: 'Job.md', excerpt: 'a fact' }]);
  expect(await paths(wiki)).toEqual(['Car.md', 'Job.md']);
});

const quotesIn = (text) => [...text.matchAll(/^\[.*?\] (.*)/gm)].map(([, quote]) => quote);

test('the newest fact on a subject stands last, and comes even where only an old one matches', async () => {
  const { save, ask, wiki, profile } = opened();
  await save('Home', 'Lives in Porto');
  await save('home', 'Moved to Oslo');
  // As after a copy of the folder.
  utimesSync(wiki.pathOf('ann', 'home 2.md'), 1, 1);
  expect(await ask('my home')).toContain('oldest first');
  for (const question of ['my home', 'Porto']) {
    expect(quotesIn(await ask(question))).toEqual(['Lives in Porto', 'Moved to Oslo']);
  }
  const single = { memory: { ...profile.memory, maxHits: 1 } };
  expect(quotesIn(await ask('Porto', { profile: single }))).toEqual(['Moved to Oslo']);
});

test.each([
  ['a chat saved', {}, 2],
  ['a person wrote', { 'Home.md': 'In Porto' }, 3],
])('a fact that %s and that holds again is the newest again', async (_, pages, count) => {
  const { save, ask, wiki, memories, review } = opened(pages);
  for (const place of ['In Porto', 'In Oslo', 'In Porto', 'In Oslo']) await save('Home', place);
  expect(await save('Home', 'In Porto')).toBe(ANSWERS.saved);
  expect(await save('Home', 'In Porto')).toBe(ANSWERS.known);
  expect(quotesIn(await ask('my home')).at(-1)).toBe('In Porto');
  expect(await paths(wiki)).toHaveLength(count);
  await save('Job', 'Job: baker');
  await save('Job', 'Job: cook');
  await memories.propose('ann', ['Job: baker']);
  expect(await review.proposals('ann')).toEqual([]);
});

test('proposals keep the order in which they were last said, however they are accepted', async () => {
  const { save, ask, review } = opened({}, { memory: { review: true } });
  onTestFinished(() => vi.useRealTimers());
  for (const [day, place] of ['In Porto', 'In Oslo', 'In Rome', 'In Porto'].entries()) {
    vi.setSystemTime(new Date(2025, 2, 1 + day));
    await save('Home', place);
  }
  vi.useRealTimers();
  for (const { id } of await review.proposals('ann')) await review.accept('ann', id);
  expect(quotesIn(await ask('my home'))).toEqual(['In Oslo', 'In Rome', 'In Porto']);
});

test('an accepted fact can come again once its page is deleted or says something else, until it is rejected', async () => {
  const { save, review, wiki, memories, write } = opened();
  const propose = async () => memories.propose('ann', ['Dog: Biscuit']).then(() => review.proposals('ann'));
  await review.accept('ann', (await propose())[0].id, { content: 'Called Biscuit' });
  expect(await save('Dog', 'Dog: Biscuit')).toBe(ANSWERS.known);
  write('Dog.md', 'Called Rex');
  const { path } = await review.accept('ann', (await propose())[0].id);
  rmSync(wiki.pathOf('ann', path));
  expect(await save('Dog', 'Dog: Biscuit')).toBe(ANSWERS.saved);
  await review.rejectSave('ann', (await review.unseen('ann'))[0].id);
  expect([await save('Dog', 'Dog: Biscuit'), await propose()]).toEqual([ANSWERS.rejected, []]);
});

test('where an earlier release kept no verdict, a new save goes to a person', async () => {
  const { save, review, memories, write } = opened();
  await memories.propose('ann', ['Dog: Biscuit']);
  const { id } = await review.reject('ann', (await review.proposals('ann'))[0].id);
  write(`.pleat/settled/${id}.json`, JSON.stringify({ id, atMs: 1 }));
  await memories.propose('ann', ['Dog: Biscuit']);
  expect(await review.proposals('ann')).toEqual([]);
  expect(await save('Dog', 'Biscuit')).toBe(ANSWERS.waiting);
  await review.reject('ann', id);
  expect(await save('Dog', 'Biscuit')).toBe(ANSWERS.rejected);
});

test('links resolve by name, title and alias, and lint names what is amiss', async () => {
  const { wiki } = opened({
    'Index.md': '[[my-café|lunch]] [[Rex#Food]] [[Nowhere]] `[[code]]` ![[map.png]]',
    'places/My Cafe\u0301.md': 'Opens at nine.',
    'dog.md': '---\naliases: [Rex]\n---\nA beagle.',
    'Old.md': '---\ntitle: a: b\n---\nAlone.',
    'Wide.md': Buffer.from('\ufeffText', 'utf16le'),
  });
  utimesSync(wiki.pathOf('ann', 'Old.md'), 1, 1);
  expect((await wiki.graph('ann')).links.map(({ to }) => to)).toEqual(['places/My Cafe\u0301.md', 'dog.md']);
  expect((await wiki.lint('ann')).map(({ kind, path }) => `${kind} ${path}`)).toEqual([
    'unreadable Wide.md',
    'broken-link Index.md',
    'front-matter Old.md',
    'orphan Old.md',
    'stale Old.md',
  ]);
});

test.each([
  [
    '<think>No?</think>\n**Yes** - the cities differ.',
    [{ kind: 'contradiction', detail: expect.stringMatching(/: the cities differ.$/) }],
  ],
  ['NO.', []],
  ['Nothing is certain.', [{ kind: 'unchecked' }]],
])('a model compares only pages on one subject, and may answer %j', async (answer, expected) => {
  const { wiki } = opened({ 'Home.md': 'Lives in Porto.', 'Home 2.md': 'Lives in Oslo.', 'Dog.md': 'A beagle.' });
  const prompts = [];
  const findings = await wiki.lint('ann', { ask: async (prompt) => prompts.push(prompt) && answer });
  expect(prompts).toEqual([expect.stringMatching(/Porto.*Oslo|Oslo.*Porto/s)]);
  expect(findings.filter(({ kind }) => kind !== 'orphan')).toMatchObject(expected);
});
