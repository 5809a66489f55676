import { expect, test } from 'vitest';
import { assistant, chatOf, filler, GIST, user } from '../support/chats.js';
import { startPair } from '../support/proxy.js';

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const noModel = { summary: { model: 'none' } };

const headings = times(14, (n) => `${n + 1}. Terms of kind ${n}x.`);
const sections = headings.map((heading, n) => [heading, ...times(2 + (n % 5), (k) => `${filler(120, 9 * n + k)}.`)]);
sections[9].splice(3, 0, 'The harbour master is called Quillon.');
const contract = user(`Here is the contract.\n\n${sections.flat().join('\n\n')}`);

const chapters = times(14, (n) => `第${n + 1}章 条款`);
const clause = (n) => `双方应当在${n}日内履行各自的义务，甲方负责房屋主体结构的维修。`.repeat(3);
const chinese = user(chapters.flatMap((chapter, n) => [chapter, ...times(6, (k) => clause(6 * n + k))]).join('\n'));

const lines = times(700, (n) => `10:${n % 60} INFO request=a${n * 7919} GET /items/${n} 200`);
const log = user(lines.with(263, '10:23 ERROR database connection refused, pool exhausted').join('\n'));

const talk = [...chatOf(8), assistant('Aye.')];
const refused = assistant('Error 400');

test.each([
  ['a contract', [contract, refused, user('Summarise it')], headings],
  ['one with no reply', [...talk, contract, user('tl;dr')], headings],
  ['one that was sent twice', [contract, refused, contract, refused, user('Summarise this chat')], headings],
  ['a Chinese text', [chinese, refused, user('总结一下')], chapters],
  ['a log', [log, refused, user('Anything odd?')], [lines[0], 'pool exhausted', lines[699]]],
  [
    'a detail',
    [contract, refused, user('Sum up'), assistant('Terms.'), user('Who is the harbour master?')],
    ['Quillon'],
  ],
])('the message after a paste larger than the window gets parts of all of it: %s', async (_, messages, wanted) => {
  const { server, proxy } = await startPair({ window: 2048 }, noModel);
  const { headers } = await proxy.chat({ messages });
  const { text } = server.chats[0];
  expect(wanted.filter((part) => !text.includes(part))).toEqual([]);
  expect(text).toMatch(/#\d+ is too large, so you see only parts of it/);
  expect(Number(headers['x-context-tokens-sent'])).toBeGreaterThan(0.75 * 2048);
  expect(server.faults).toEqual([]);
});

test('the chapter of a paste joins its parts as soon as the model has read all of it', async () => {
  const { server, proxy } = await startPair({ window: 2048 });
  server.onSummary = () => ({ content: `STORY ${GIST}` });
  const messages = [contract, refused, user('Summarise it')];
  await proxy.chat({ messages });
  await proxy.settle();
  await proxy.chat({ messages });
  const read = server.summaries.map(({ text }) => text).join('');
  expect(headings.filter((heading) => !read.includes(heading))).toEqual([]);
  expect(server.chats.map(({ text }) => text.includes('STORY'))).toEqual([false, true]);
  expect(headings.filter((heading) => !server.chats[1].text.includes(heading))).toEqual([]);
});

test('the refusal of a paste opens with what to send next, and thanks bring none of it back', async () => {
  const { server, proxy } = await startPair({}, noModel);
  const { error } = await (await proxy.post({ messages: [contract] })).json();
  expect(error.message.slice(0, 200)).toContain('"Summarise it"');
  await proxy.chat({ messages: [contract, refused, user('Thanks!')] });
  expect(server.chats[0].text).not.toContain('<recalled>');
});

test.each([
  [1, 1],
  [4, 0],
])('oversize: fold covers the message, and of %i pictures keeps %i', async (count, kept) => {
  const { server, proxy } = await startPair({}, { ...noModel, oversize: 'fold' });
  const pictures = times(count, () => ({ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }));
  await proxy.chat({ messages: [user([{ type: 'text', text: `${contract.content}\n\nIs it fair?` }, ...pictures])] });
  const { body, text } = server.chats[0];
  expect(JSON.stringify(body).split('base64,AAAA')).toHaveLength(kept + 1);
  expect(headings.filter((heading) => !text.includes(heading))).toEqual([]);
  expect(server.faults).toEqual([]);
});
