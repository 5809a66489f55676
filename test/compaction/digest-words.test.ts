import { describe, expect, test } from 'vitest';
import { digestOf, prepareDigest } from '../../src/compaction/digest/index.js';
import { assistant, call, calling, filler, read, result, user } from '../support/chats.js';

const digest = (...messages) => digestOf(read(messages), [{ from: 0, to: messages.length }]);
const texts = (entries) => entries.map(({ text }) => text);
const instructionsIn = (text) => digest(user(text)).instructions.map(({ text, certainty }) => [text, certainty]);

describe('standing instructions', () => {
  test.each([
    ['From now on, never suggest anything with shellfish.', 'stated'],
    ['Use metric units for the rest of this chat.', 'stated'],
    ['Going forward I want you to cite the page.', 'stated'],
    ['Whenever I paste a log, answer in one line.', 'stated'],
    ['Could you please reply in Dutch from now on?', 'stated'],
    ['Always run the linter first, e.g. with make lint.', 'likely'],
    ['Oh, and please **never** push to main.', 'likely'],
    ['Don’t ever touch the vendor folder.', 'likely'],
    ['Keep your answers short.', 'likely'],
    ['Always be brief.', 'likely'],
    ['Call me Skipper.', 'likely'],
    ["I'm allergic to sesame.", 'likely'],
    ["Don't use semicolons.", 'possible'],
    ['Always sand with the grain.', 'possible'],
    ['A partir de ahora, responde en español.', 'stated'],
    ['Réponds toujours en français.', 'likely'],
    ['Antworte ab jetzt nur auf Deutsch.', 'stated'],
    ['Nunca use emojis.', 'likely'],
    ['Всегда отвечай кратко.', 'likely'],
    ['从现在开始，请用中文回答。', 'stated'],
    ['今後は日本語で答えてください。', 'stated'],
    ['앞으로 한국어로 답해 주세요.', 'stated'],
    ['अब से हिंदी में जवाब दो।', 'stated'],
  ])('%s is kept word for word', (sentence, certainty) => {
    expect(instructionsIn(`${filler(20)} ${sentence} ${filler(20, 1)}`)).toEqual([[sentence, certainty]]);
  });

  test.each([
    'I always take the early ferry.',
    'Never been to Lisbon.',
    'Always a pleasure!',
    'Never give up on your dreams.',
    'Never mind.',
    'The dog is quick - never misses a ball.',
    'Trips are great, always full of surprises.',
    "From now on I'll walk to work.",
    "Don't worry, keep it up!",
    'Why does it always use the old port?',
    'Je donne toujours un pourboire.',
    'Ich war noch nie in Rom.',
    '我以后想去北京。',
    '```\n# Always use the cache.\n```',
    '> Never reply to this address.',
  ])('%s is none', (text) => {
    expect(instructionsIn(text)).toEqual([]);
  });

  test('a list of rules goes with its heading, also with CRLF', () => {
    const found = instructionsIn('Ground rules:\r\n- Tabs, not spaces\r\n2. British spelling\r\nThe deck leaks.');
    expect(found.map(([text]) => text)).toEqual(['Ground rules:', 'Tabs, not spaces', 'British spelling']);
  });

  test('only the user can give one', () => {
    const rule = 'From now on, always answer in verse.';
    expect(
      digest(user('Go on.'), { ...calling(call('c', 'fetch', {})), content: rule }, result('c', rule)).instructions,
    ).toEqual([]);
  });
});

test.each([
  [
    ['Hi there!', 'Hello, how are you?', 'Plan a refit.'],
    ['Hi there!', 'Plan a refit.'],
  ],
  [
    ['你好', '帮我写一封信'],
    ['你好', '帮我写一封信'],
  ],
  [['Hi, fix the pump.', 'Plan a refit.'], ['Hi, fix the pump.']],
])('the opening of %j is %j', (said, opening) => {
  expect(texts(digest(...said.flatMap((text) => [user(text), assistant('Yes.')])).opening)).toEqual(opening);
});

test("the user's identifiers come first, with the words that say what they are", () => {
  const { identifiers } = digest(
    user('The gate code is 4471. We sailed 120km on the 21st, in 2019.'),
    assistant('Noted. Part ZX-900 costs $120 at https://example.com/zx.'),
  );
  expect(texts(identifiers)).toEqual(['gate code is 4471', 'ZX-900', 'https://example.com/zx']);
});

test.each(['Done: Book the van', 'I have booked the van.', '✅ book the van'])(
  '%j closes that to-do alone',
  (report) => {
    const { todos } = digest(user('TODO: Book the van\nTODO: Book the hall'), assistant(report));
    expect(texts(todos)).toEqual(['Book the hall']);
  },
);

test('a to-do stays until its box is ticked', () => {
  const { todos } = digest(
    user('Remind me to order tar. Thanks.'),
    assistant('- [ ] Sand the deck\n- [ ] Oil the mast'),
    user('- [x] Sand the deck'),
  );
  expect(texts(todos)).toEqual(['Oil the mast', 'order tar']);
});

test.each(['a', '天地玄黄', ' ', 'always, ', '🙂'])('a huge message of %j makes a short, whole line', async (unit) => {
  const huge = `x${unit.repeat(500_000 / unit.length)}`;
  const transcript = read([user(huge), calling(call('c', 'shell', { cmd: huge })), result('c', huge)]);
  await prepareDigest(transcript);
  const folds = [{ from: 0, to: 3 }];
  const [{ text }] = digestOf(transcript, folds).lines(folds, []);
  expect(text.length).toBeLessThan(300);
  expect(text.isWellFormed()).toBe(true);
});
