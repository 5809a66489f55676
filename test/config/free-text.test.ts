import { expect, test } from 'vitest';
import { parseSetup } from '../../src/admin/setup.js';
import { configFrom } from '../../src/config/load.js';
import { parsePage } from '../../src/memory/page.js';
import { Rules } from '../../src/rules/rules.js';
import { put, recorder, scratch } from '../memory/helpers.js';

const RULE = 'Never post in #general without asking.';
const configOf = (text) => configFrom(text, { env: {}, file: 'pleat.yaml' });

test.for([
  [RULE, RULE, false],
  ['#general is closed.', '#general is closed.', false],
  ['Use #fff, not #000: it is dark  ', 'Use #fff, not #000: it is dark', false],
  ['"Quoted #1" # a note', 'Quoted #1', false],
  ['Write C# well.', 'Write C# well.', false],
  ['Start with # and a space.', 'Start with', true],
  ['Never post in\r\n        #general', 'Never post in', true],
  ['&c. is old-fashioned', 'is old-fashioned', true],
])('the rule %j is kept whole or warned of, also after an edit', async ([written, meant, isDoubtful]) => {
  const text = `groups:\r\n  - name: Team #2\r\n    rules: #mine\r\n      - ${written}\r\n`;
  const { log, lines } = recorder();
  const rules = new Rules({ rulesFile: put(`${scratch()}/rules.yaml`, text) }, log);
  expect((await rules.read()).groups).toMatchObject([{ name: 'Team #2', rules: [meant] }]);
  expect(/line 4.*in quotes/.test(JSON.stringify(lines))).toBe(isDoubtful);
  const { groups } = await rules.edit({ action: 'addRule', group: 'Team #2', text: 'See #7.' });
  expect(groups[0].rules).toEqual([meant, 'See #7.']);
});

test('prompts keep their "#", and other settings their comments', () => {
  const { settings, warnings } = configOf(
    `port: 80 #web\nsummary:\n  Chapter_Prompt: Cite as #12.\n  arcPrompt: null #none\nprompts:\n  text:\n    rules: Rule #1\n    cut: See #2`,
  );
  expect(settings).toMatchObject({ port: 80, summary: { chapterPrompt: 'Cite as #12.', arcPrompt: null } });
  expect([settings.prompts.text, warnings]).toEqual([{ rules: 'Rule #1', cut: 'See #2' }, []]);
});

test.for(['Use # for headings', '# Task', '#task'])('the prompt %j is warned of', (prompt) => {
  expect(configOf(`summary:\n  arcPrompt: ${prompt}\n`).warnings).toEqual([expect.stringContaining('yaml: line 2')]);
});

test("a setup's rules and a page's title keep their words", () => {
  const setup = parseSetup(`pleatSetup: 1\nrules:\n  - name: Chat\n    rules:\n      - ${RULE}`, 'setup.yaml');
  expect(setup.rules[0].rules).toEqual([RULE]);
  expect(parsePage('a.md', '---\ntitle: Ticket #12\n---\nOpen.', 0).title).toBe('Ticket #12');
});
