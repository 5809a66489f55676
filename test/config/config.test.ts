import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { configOf, layerOf, loadConfig, VARIABLES } from '../../src/config/load.js';
import { ConfigError } from '../../src/config/validate.js';
import { WORDINGS } from '../../src/config/wording.js';
import { put, scratch } from '../memory/helpers.js';

const EXAMPLE = 'config/pleat.example.yaml';
const load = (text, env = {}, flags?) => loadConfig({ env, flags, file: put(`${scratch()}/pleat.yaml`, text) });

function faultOf(text, env?) {
  try {
    load(text, env);
  } catch (error) {
    expect(error).toBeInstanceOf(ConfigError);
    return error.message;
  }
}

test('the example holds every setting, at its default', () => {
  const { settings } = configOf({});
  expect(parse(readFileSync(EXAMPLE, 'utf8'))).toEqual(settings);
  expect(loadConfig({ env: {}, file: EXAMPLE }).settings).toEqual(settings);
});

test('the manual names every variable and every piece of wording', () => {
  const manual = readFileSync('docs/configuration.md', 'utf8');
  expect(
    [...Object.keys(VARIABLES), ...Object.keys(WORDINGS.full)].filter((name) => !manual.includes(`\`${name}\``)),
  ).toEqual([]);
});

test('flags go over the environment, and that over the file', () => {
  const env = { PLEAT_PORT: '2', PLEAT_HOST: 'b', PLEAT_MEMORY: 'On', PLEAT_MODE: ' ', PLEAT_ALLOWED_HOSTS: 'a, b,' };
  const { settings } = load('port: 1\nhost: a\nmode: story\nmemory: {maxHits: 3}', env, layerOf({ PLEAT_PORT: '3' }));
  expect(settings).toMatchObject({
    port: 3,
    host: 'b',
    mode: 'story',
    allowedHosts: ['a', 'b'],
    memory: { enabled: true, maxHits: 3 },
  });
});

test('a file as people write it reads like a clean one', () => {
  const clean = load(`contextWindow: 4096
upstream: http://box:11434
allowedHosts: [box]
store: {transcripts: false}
prompts: {text: {memoriesOpen: a}}
profiles: {Mine: {extends: story, fold: {keepTurns: 5}}, bare: {}}`);
  const loose = load(
    `\ufeffContext_Window: "4096"
UPSTREAM: box:11434
allowed-hosts: box
redis:
policy: Summarize
store: {Transcripts: No}
prompts: {text: {memories_open: a}}
profiles:
  Mine: {Extends: Story, Fold: {keep_turns: 5}}
  bare:
`.replaceAll('\n', '\r\n'),
  );
  expect({ ...loose.settings, profiles: {} }).toEqual({ ...clean.settings, profiles: {} });
  for (const name of ['MINE', 'bare']) expect(loose.profiles.require(name, '')).toEqual(clean.profiles.find(name));
  expect(load('# Nothing yet').settings).toEqual(configOf({}).settings);
});

test('a variable can stand for text or a number', () => {
  const { settings } = load(`port: \${P}\nadminToken: \${T}`, { P: '9000', T: '007' });
  expect(settings).toMatchObject({ port: 9000, adminToken: '007' });
});

test("paths count from the file's folder, and a variable's from the working one", () => {
  const { settings, file } = load('rulesFile: rules.yaml\nmemoryDir: ~/notes', { PLEAT_DATA_DIR: 'data' });
  expect(settings).toMatchObject({
    rulesFile: join(dirname(file), 'rules.yaml'),
    memoryDir: join(homedir(), 'notes'),
    dataDir: resolve('data'),
  });
});

test('a profile is the top level, then its mode, then its parents, then its own', () => {
  const { profiles } = load(`mode: b
recall: {maxRounds: 2}
profiles:
  b: {extends: A, fold: {early: null}}
  a: {extends: detail, summary: {maxFacts: 7}}`);
  expect(profiles.default).toMatchObject({
    name: 'b',
    recall: { maxRounds: 2 },
    fold: { keepTurns: 10, early: null },
    summary: { maxFacts: 7, maxTopics: 25 },
  });
  expect(profiles.find('auto').hash).not.toBe(configOf({}).profiles.default.hash);
});

test.each([
  ['prot: 1', /pleat\.yaml: there is no setting prot\. Allowed here: host, port/],
  ['fold: {strat: 1}', /fold: there is no setting strat\. Allowed here: start/],
  ['fold: {start: 0.4}', /fold\.target: must be less/],
  ['policy: squash', /policy: .*compact.*slide/],
  ['port: 1\nPort: 2', /pleat\.yaml: port is set twice/],
  ['- a', /"name: value"/],
  [`adminToken: \${NONE}`, /variable NONE, which is not set/],
  ['adminToken: ""', /adminToken/],
  ['mode: nope', /no profile "nope"\. Allowed: auto/],
  ['profiles: {a: {extends: b}, b: {extends: a}}', /extending itself/],
  ['profiles: {Slide: {}}', /taken/],
  ['profiles: {a: {}, A: {}}', /letter case/],
  ['profiles: {a b: {}}', /only letters/],
  ['profiles: {a: {port: 1}}', /profiles\.a: there is no setting port/],
  ['summary: {upstream: far}', /no upstream "far"/],
  ['summary: {hooks: {input: [{pattern: "("}]}}', /input\[0\]\.pattern/],
  ['keys: [{name: a, key: k, profile: x}]', /keys\[0\]\.profile/],
  ['keys: [{name: a, key: k}, {name: b, key: k}]', /keys\[1\]\.key/],
  ['keys: [{name: a, key: k}, {name: A, key: l}]', /keys\[1\]\.name/],
  ['upstreams: [{name: a, url: x}, {name: a, url: y}]', /upstreams\[1\]\.name/],
  [Buffer.from('\ufeffport: 1', 'utf16le'), /UTF-8/],
])('%j is refused with its cause', (text, cause) => {
  expect(faultOf(text)).toMatch(cause);
});

test('a fault is named by where it was given', () => {
  expect(faultOf('port: 1', { PLEAT_PORT: 'eighty' })).toMatch(/^PLEAT_PORT: /);
  expect(faultOf('', { PLEAT_MEMORY: 'constructor' })).toMatch(/^PLEAT_MEMORY: /);
  expect(() => loadConfig({ env: { PLEAT_CONFIG: `${scratch()}/none.yaml` } })).toThrow(
    'none.yaml: there is no such file',
  );
});

test.each([
  'upstreamKey: "hush',
  'upstreamKey: !hush',
  'upstreamKey: *hush',
  'upstreamKey: |hush',
  'redis: {url: "x://:hush@a"}',
])('the fault in %j does not quote the key', (text) => {
  expect(faultOf(text)).not.toContain('hush');
});
