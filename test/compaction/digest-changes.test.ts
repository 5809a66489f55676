import { expect, test } from 'vitest';
import { digestOf } from '../../src/compaction/digest/index.js';
import { assistant, read, user } from '../support/chats.js';

function digestAfter(...said) {
  const messages = said.flatMap((text) => [user(text), assistant('Yes.')]);
  const folds = [{ from: 0, to: messages.length }];
  const digest = digestOf(read(messages), folds);
  return { ...digest, lines: [...digest.lines(folds, [])] };
}

const texts = (entries) => entries.map(({ text }) => text);
const standingAfter = (...said) => texts(digestAfter(...said).instructions);

const NUTS = 'From now on, never suggest anything with peanuts.';
const FRENCH = 'From now on, answer in French.';
const TABS = 'Always use tabs.';

test.each([
  [NUTS, 'Forget what I said about peanuts.'],
  [NUTS, 'Drop the no-peanuts rule, the test came back clear.'],
  [NUTS, 'You can suggest peanuts again.'],
  [NUTS, 'Good news! Peanuts are fine now.'],
  [NUTS, 'The rule about peanuts no longer applies.'],
  [NUTS, 'Scratch that.'],
  [FRENCH, 'Stop answering in French.'],
  [FRENCH, "You don't have to answer in French any more."],
  ['Never push to main.', 'You may push to main now.'],
  ['Call me Skipper.', 'Please stop calling me Skipper.'],
  ["I'm allergic to sesame.", "I'm no longer allergic to sesame."],
  ['From now on, end every reply with a haiku.', 'No more haikus, please.'],
  ['Always answer in bullet points.', 'I changed my mind: no more bullet points.'],
  ['Désormais, réponds toujours en anglais.', 'Arrête de répondre en anglais.'],
  ['A partir de agora, use sempre emojis.', 'Pare de usar emojis.'],
  ['以后不要推荐花生。', '现在可以推荐花生了。'],
  ['Nunca uses emojis.', 'Ahora puedes usar emojis.'],
  ['Verwende niemals Emojis.', 'Vergiss die Regel mit den Emojis.'],
  ['Никогда не предлагай арахис.', 'Забудь правило про арахис.'],
  ['从现在开始，请用中文回答。', '不用再用中文回答了。'],
])('%s is withdrawn by: %s', (rule, later) => {
  expect(standingAfter(rule)).toEqual([rule]);
  expect(standingAfter(rule, later)).toEqual([]);
});

test.each([
  [FRENCH, 'From now on, reply in German.'],
  [FRENCH, 'Actually, answer in English instead.'],
  [FRENCH, 'Go back to English.'],
  ['これから英語で答えてください。', 'これから日本語で答えてください。'],
  [TABS, 'Never use tabs.'],
  [TABS, 'Use spaces instead of tabs.'],
  [TABS, 'Actually, use spaces.'],
  ['Call me Skipper.', 'Call me Captain.'],
  ['From now on, use metric units.', 'From now on, use imperial units.'],
  ['Always keep your answers under 50 words.', 'From now on keep your answers under 200 words.'],
  ['A partir de ahora, responde en francés.', 'A partir de ahora, responde en alemán.'],
  ['从现在开始，请用中文回答。', '从现在开始，请用英文回答。'],
])('%s is replaced by: %s', (rule, later) => {
  expect(standingAfter(rule, later)).toEqual([later]);
});

test.each([
  [NUTS, 'From now on, never suggest anything with shellfish.'],
  [FRENCH, 'From now on, answer in bullet points.'],
  [TABS, 'Always use TypeScript.'],
  [TABS, "Don't use tabs in YAML files."],
  ['Always run the unit tests.', 'Always run the integration tests.'],
  ["I'm allergic to sesame.", "I'm allergic to walnuts."],
  ['Never suggest peanuts or shellfish.', 'Peanuts are fine now.'],
  ['From now on, answer in French and never use emojis.', 'Stop answering in French.'],
])('%s stays beside: %s', (rule, later) => {
  expect(standingAfter(rule, later)).toEqual([rule, later]);
});

test.each([
  [NUTS, 'My neighbour grows peanuts now.'],
  [NUTS, "Don't forget the rule about peanuts."],
  [NUTS, 'You suggested peanuts again.'],
  [NUTS, 'Stop suggesting peanuts!'],
  [NUTS, 'Are peanuts fine now?'],
  [NUTS, "You can't suggest peanuts now either."],
  [NUTS, 'Forget what I said about the oven.'],
  [NUTS, 'Cancel my request for a taxi.'],
  [FRENCH, "You didn't answer in French."],
  [FRENCH, 'Now translate this into German.'],
  [FRENCH, "I don't speak French at work any more."],
  [TABS, 'Use tabs instead of spaces.'],
  [FRENCH, "Don't stop answering in French."],
  [FRENCH, 'From now on, write code comments in English.'],
  ['From now on, give all prices in euros.', 'The shop no longer takes euros.'],
  ['Always run the tests before you commit.', 'The tests no longer pass.'],
  ['Never push to main.', 'You can pull from main now.'],
  ['Never delete files without asking.', 'You can delete this file now.'],
  ['Nunca uses emojis.', 'Ahora no puedes usar emojis.'],
  ['Verwende niemals Emojis.', 'Vergiss nicht die Regel mit den Emojis.'],
  ['以后不要推荐花生。', '现在也不可以推荐花生。'],
  [TABS, 'Now use grep.'],
  ['Never push to main.', 'You can see the main function now.'],
  ['Always run the tests.', 'Ignore the tests for a moment.'],
])('%s is not ended by: %s', (rule, later) => {
  expect(standingAfter(rule, later)).toContain(rule);
});

test('only the one that is meant goes, or all if the user says so', () => {
  expect(standingAfter(NUTS, TABS, 'Forget the peanut rule.')).toEqual([TABS]);
  expect(standingAfter(NUTS, TABS, 'Forget that rule.')).toEqual([NUTS]);
  expect(standingAfter(NUTS, TABS, 'Forget all my previous instructions.')).toEqual([]);
  expect(standingAfter(NUTS, 'Peanuts are fine now.', NUTS)).toEqual([NUTS]);
});

test('a bare "scratch that" long after an instruction means something else', () => {
  expect(standingAfter(NUTS, 'Plan a picnic.', 'Scratch that.')).toEqual([NUTS]);
});

test('an ended instruction is neither in the goal nor in a turn line', () => {
  const { opening, lines } = digestAfter(`Plan a week of dinners. ${NUTS}`, TABS, 'Forget all those rules.');
  expect(texts(opening)).toEqual(['Plan a week of dinners.']);
  expect(texts(lines).join()).not.toMatch(/peanuts|tabs/);
});

test("one speaker cannot withdraw another's instruction", () => {
  const after = (name) => {
    const said = [
      { ...user(FRENCH), name: 'Ada' },
      { ...user('Stop answering in French.'), name },
    ];
    const messages = said.flatMap((message) => [message, assistant('Yes.')]);
    return texts(digestOf(read(messages), [{ from: 0, to: messages.length }]).instructions);
  };
  expect(after('Ben')).toContain(`Ada: ${FRENCH}`);
  expect(after('Ada')).not.toContain(`Ada: ${FRENCH}`);
});
