import { expect, test } from 'vitest';
import { assistant, call, calling, chatOf, GIST, result, user } from '../support/chats.js';
import { SESSION, startAdmin } from './setup.js';

test.each([
  ['corrected', 'PATCH', '', /^(?!.*1800).*costs 2100/s],
  ['reverted', 'POST', '/revert', /^(?!.*1800)/s],
])(
  'a story that was recalled for a turn shows as a summary, and is %s for the next round',
  async (_, method, action, wanted) => {
    const { server, proxy, admin } = await startAdmin({ window: 8192 }, { summary: { verify: false } });
    server.onSummary = () => ({ content: `The timber costs 1800. ${GIST}` });
    async function send(...more) {
      await proxy.chat({ messages: [...chatOf(70), assistant('Aye.'), ...more] }, SESSION);
      await proxy.settle();
      return server.chats.at(-1).text;
    }
    const turn = [
      user('Sum up all that we said about the timber.'),
      calling(call('a', 'look', {})),
      result('a', 'Oak.'),
    ];
    await send(user('Thanks!'));
    expect(await send(turn[0])).toMatch(/<recalled>.*costs 1800/s);

    const path = `/sessions/${(await admin.get('/sessions'))[0].key}`;
    const messages = await admin.get(`${path}/messages`);
    expect(messages.map(({ status }) => status.reason)).toContain('summary');
    for (const { id, story } of (await admin.get(`${path}/layout`)).summaries) {
      await admin.ok(
        method,
        `${path}/summaries/${id}${action}`,
        method === 'PATCH' ? { story: story.replace('1800', '2100') } : {},
      );
    }
    expect(await send(...turn)).toMatch(wanted);
  },
);
