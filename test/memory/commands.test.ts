import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Command } from 'commander';
import { expect, onTestFinished, test, vi } from 'vitest';
import { addMemoryCommands } from '../../src/cli/memory.js';
import { addSetupCommands } from '../../src/cli/setup.js';
import { loadConfig } from '../../src/config/load.js';
import { Rules } from '../../src/rules/rules.js';
import { put, recorder, scratch } from './helpers.js';

async function run(config, ...words) {
  const printed = vi.spyOn(console, 'log').mockImplementation(() => {});
  const program = new Command().option('--config <file>').exitOverride();
  addMemoryCommands(program);
  addSetupCommands(program);
  try {
    await program.parseAsync(['--config', config, ...words], { from: 'user' });
    return { text: printed.mock.calls.join('\n'), code: process.exitCode ?? 0 };
  } finally {
    printed.mockRestore();
    process.exitCode = undefined;
  }
}

const CONFIG = `upstream: http://127.0.0.1:1
upstreamKey: topsecret1
keys: [{name: ann, key: topsecret2}]
rulesFile: mine.yaml
mode: tale
recall: {maxRounds: 2}
summary: {hooks: {input: [{pattern: 'a+'}]}}
prompts: {text: {rules: 'Always:'}}
profiles:
  tale: {extends: story, memory: {enabled: true}, arcs: {every: null}}
`;

async function exported(config = CONFIG) {
  const home = scratch();
  put(`${home}/mine.yaml`, readFileSync('config/rules.example.yaml'));
  await run(put(`${home}/pleat.yaml`, config), 'setup', 'export', `${home}/setup.yaml`);
  return { file: `${home}/setup.yaml`, config: `${home}/pleat.yaml` };
}

async function stateOf(file) {
  const { settings, profiles } = loadConfig({ env: {}, file });
  return { profile: profiles.default, groups: (await new Rules(settings, recorder().log).read()).groups };
}

test('a setup gives another machine the same profile and rules, and no key or address', async () => {
  const { file, config } = await exported();
  expect(readFileSync(file, 'utf8')).not.toMatch(/topsecret|127\.0|mine\.yaml/);
  const there = `${scratch()}/pleat.yaml`;
  await run(there, 'setup', 'import', file);
  await run(there, 'setup', 'import', file);
  expect(await stateOf(there)).toEqual(await stateOf(config));
  expect((await stateOf(there)).groups).toHaveLength(3);
  await expect(run(config, 'setup', 'export', file)).rejects.toThrow('--force');
});

test('an import replaces nothing unasked, and keeps comments', async () => {
  const { file } = await exported();
  const home = scratch();
  const before = '# Mine\nport: 9000\nprompts:\nRecall:\n  max_rounds: 9 # Many\n';
  const there = put(`${home}/pleat.yaml`, before);
  put(`${home}/rules.yaml`, 'groups: [{name: terse, rules: [x]}, {name: Own}]');
  await expect(run(there, 'setup', 'import', file)).rejects.toThrow('recall.maxRounds, the rule group "terse"');
  expect(readFileSync(there, 'utf8')).toBe(before);
  await run(there, 'setup', 'import', file, '--force');
  expect(readFileSync(there, 'utf8')).toMatch(/# Mine\nport: 9000.*max_rounds: 2 # Many/s);
  expect((await stateOf(there)).groups.map(({ name }) => name)).toEqual(['Terse', 'Own', 'House style', 'Fiction']);
});

test.each([
  'summary: {sampler: {api_key: abcdef0123456789}}',
  'adminToken: zz9-plural\nsummary: {arcPrompt: Use zz9-plural}',
])('a key in %j stops the export', async (config) => {
  await expect(exported(config)).rejects.toThrow(/settings\.summary\..* key or password/);
});

test.each([
  ['port: 1', 'pleatSetup'],
  ['pleatSetup: 1\nsettings: {upstream: elsewhere}', 'no setting upstream'],
  [`pleatSetup: 1\nsettings:\n  summary:\n    arcPrompt: \${HOME}`, 'may not refer to a variable'],
  ['pleatSetup: 1\nsettings: {mode: none}', 'no profile "none"'],
])('%j is not imported', async (text, cause) => {
  const home = scratch();
  await expect(run(`${home}/pleat.yaml`, 'setup', 'import', put(`${home}/setup.yaml`, text))).rejects.toThrow(cause);
  expect(existsSync(`${home}/pleat.yaml`)).toBe(false);
});

function withPages() {
  const home = scratch();
  put(`${home}/notes/ann/Home.md`, 'Lives in \u001b[31m Porto. [[Home 2]]');
  put(`${home}/notes/ann/Home 2.md`, 'Lives in Oslo.');
  put(`${home}/notes/bob/Dog.md`, 'A [[beagle]].');
  return put(`${home}/pleat.yaml`, 'memoryDir: notes');
}

test('memory list, search and lint', async () => {
  const config = withPages();
  expect(JSON.parse((await run(config, 'memory', 'list', '--json')).text)).toHaveLength(3);
  expect((await run(config, 'memory', 'search', 'porto')).text).toBe('ann/Home.md\tLives in ␛[31m Porto. [[Home 2]]');
  expect(await run(config, 'memory', 'lint')).toEqual({
    text: 'bob/Dog.md\tbroken-link: No page is called [[beagle]].',
    code: 1,
  });
  expect((await run(config, 'memory', 'lint', '--owner', 'ann')).code).toBe(0);
  await expect(run(config, 'memory', 'list', '--owner', 'eve')).rejects.toThrow('It has: ann, bob');
});

test('lint asks the model that is named', async () => {
  const server = createServer((request, response) => {
    response.writeHead(request.url === '/v1/chat/completions' ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ choices: [{ message: { content: 'YES: two cities.' }, finish_reason: 'stop' }] }));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const upstream = `http://127.0.0.1:${server.address().port}`;
  const { text } = await run(withPages(), 'memory', 'lint', '--model', 'm', '--upstream', upstream);
  expect(text).toMatch(/contradiction: Against Home.*: two cities\./);
});
