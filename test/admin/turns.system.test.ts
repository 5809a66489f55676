import { expect, test } from 'vitest';
import { assistant, call, calling, chatOf, GIST, result, user } from '../support/chats.js';
import { SESSION, startAdmin } from './setup.js';

test("a story that was recalled for a turn is corrected for that turn's next round", async () => {
  const { server, proxy, admin } = await startAdmin({ window: 8192 }, { summary: { verify: false } });
  server.onSummary = () => ({ content: `The timber costs 1800. ${GIST}` });
  async function send(...more) {
    await proxy.chat({ messages: [...chatOf(70), assistant('Aye.'), ...more] }, SESSION);
    await proxy.settle();
    return server.chats.at(-1).text;
  }
  const turn = [user('Sum up all that we said about the timber.'), calling(call('a', 'look', {})), result('a', 'Oak.')];
  await send(user('Thanks!'));
  expect(await send(turn[0])).toMatch(/<recalled>.*costs 1800/s);

  const path = `/sessions/${(await admin.get('/sessions'))[0].key}`;
  for (const { id, story } of (await admin.get(`${path}/layout`)).summaries) {
    await admin.ok('PATCH', `${path}/summaries/${id}`, { story: story.replace('1800', '2100') });
  }
  expect(await send(...turn)).toMatch(/^(?!.*1800).*costs 2100/s);
});
