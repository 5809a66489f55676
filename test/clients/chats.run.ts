// Each chat client says several windows' worth to a scripted model.
import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, test } from 'vitest';
import { assistant, filler, tag, user } from '../support/chats.js';
import { runPleat, spawnPleat, startPleat } from '../support/cli.js';
import { countPrompt } from '../support/model-server.js';
import { findProgram } from '../support/programs.js';
import { temporaryFolder, until } from '../support/proxy.js';
import { serverOf } from '../upstream/setup.js';
import { expectCompacted, has, startApp } from './setup.js';

const LINES = Array.from({ length: 24 }, (_, n) => `${tag(n)} ${filler(500, n)}`);
const SAID = countPrompt({ messages: LINES.map(user) });
const envOf = (server) => ({ PLEAT_UPSTREAM: server.url, PLEAT_PORT: '0', PLEAT_EMBEDDING_MODEL: 'none' });
const hasSdks = spawnSync('python3', ['-c', 'import openai, anthropic, ollama']).status === 0;

test.skipIf(!hasSdks).each(['chat_completions', 'responses', 'anthropic', 'ollama'])('Python SDK: %s', async (name) => {
  const server = await serverOf({ kind: 'ollama' });
  const command = ['run', '--', 'python3', resolve('test/clients/sdk.py'), name];
  const { stdout, stderr } = await runPleat(command, { env: envOf(server), input: LINES.join('\n') });
  expect(stdout, stderr).toBe('Noted.\n'.repeat(LINES.length));
  expectCompacted(server, SAID);
});

test.skipIf(!has('aider'))('aider', async () => {
  const server = await serverOf({ strict: false });
  const flags = [
    '--no-git',
    '--no-check-update',
    '--no-analytics',
    '--no-show-model-warnings',
    '--no-show-release-notes',
    '--no-fancy-input',
    '--no-pretty',
  ];
  const { code, stderr } = await runPleat(['run', '--', 'aider', ...flags], {
    env: envOf(server),
    input: `${LINES.join('\n')}\n`,
  });
  expect([code, server.chats.length], stderr).toEqual([0, LINES.length]);
  expectCompacted(server, SAID);
});

test.skipIf(!has('ollama'))('the ollama command', async () => {
  const server = await serverOf({ kind: 'ollama' });
  const listed = {
    models: [{ name: 'tiny:latest', model: 'tiny:latest', digest: '0'.repeat(64), context_length: 4096 }],
  };
  server.routes['HEAD /'] = (_, res) => void res.end();
  server.routes['GET /api/tags'] = server.routes['GET /api/ps'] = () => listed;
  server.routes['POST /api/pull'] = () => ({ status: 'success' });
  const env = envOf(server);
  for (const words of [['list'], ['ps'], ['pull', 'tiny']]) {
    const { code, stdout, stderr } = await runPleat(['run', '--', 'ollama', ...words], { env });
    expect([code, stdout + stderr]).toEqual([
      0,
      expect.stringMatching(words[0] === 'pull' ? 'success' : 'tiny:latest'),
    ]);
  }
  const pleat = spawnPleat(['run', '--', 'ollama', 'run', 'tiny', '--nowordwrap'], { env, terminal: true });
  await pleat.printed(/>>> /);
  for (const [turn, line] of LINES.entries()) {
    pleat.stdout = '';
    pleat.child.stdin.write(`${line}\r`);
    await pleat.printed(/Noted\..*>>> /s);
    expect(server.chats).toHaveLength(turn + 1);
  }
  pleat.child.stdin.write('/bye\r');
  expect((await pleat.ended).code).toBe(0);
  expectCompacted(server, SAID);
});

test.skipIf(!has('open-webui'))('Open WebUI, over its Ollama connection, driven by its API', async () => {
  const [server, home, origin] = [await serverOf({ kind: 'ollama' }), await temporaryFolder(), 'http://127.0.0.1:8080'];
  const pleat = await startPleat(server, { env: envOf(server) });
  const env = {
    OLLAMA_BASE_URL: pleat.origin,
    DATA_DIR: home,
    WEBUI_AUTH: 'false',
    OFFLINE_MODE: 'true',
    RAG_EMBEDDING_ENGINE: 'ollama',
    ENABLE_OPENAI_API: 'false',
  };
  await startApp(['open-webui', 'serve', '--host', '127.0.0.1'], home, env, `${origin}/health`);
  const headers = { 'content-type': 'application/json' };
  const post = (path, body) => fetch(origin + path, { method: 'POST', headers, body: JSON.stringify(body) });
  headers.authorization = `Bearer ${(await (await post('/api/v1/auths/signin', { email: '', password: '' })).json()).token}`;
  const messages = [];
  for (const [turn, line] of LINES.entries()) {
    messages.push(user(line));
    expect(
      await (await post('/api/chat/completions', { model: 'tiny:latest', messages, stream: turn % 2 === 1 })).text(),
    ).toContain('Noted.');
    messages.push(assistant('Noted.'));
  }
  expect(server.chats.map(({ dialect }) => dialect.id)).toContain('ollama');
  expectCompacted(server, SAID);
});

test.skipIf(!has('sillytavern'))('SillyTavern, in a browser', async ({ onTestFinished }) => {
  const [server, home, origin] = [await serverOf({ strict: false }), await temporaryFolder(), 'http://127.0.0.1:8000'];
  const pleat = await startPleat(server, { env: envOf(server) });
  await startApp(['sillytavern', '--browserLaunchEnabled=false'], home, { XDG_DATA_HOME: join(home, 'data') }, origin);
  const browser = await chromium.launch({ executablePath: findProgram('chromium') });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(origin);
  await page.locator('dialog[open] .popup-button-ok').click();
  await page.waitForFunction(() => globalThis.SillyTavern?.getContext().characters.length > 0);
  // The settings of the recipe, entered in the page's own fields.
  await page.evaluate(async (url) => {
    const { $ } = globalThis;
    const set = (field, value) => $(field).val(value).trigger('input').trigger('change');
    set('#main_api', 'openai');
    set('#chat_completion_source', 'custom');
    set('#custom_api_url_text', url);
    set('#custom_model_id', 'tiny');
    $('#oai_max_context_unlocked').prop('checked', true).trigger('input');
    set('#openai_max_context', 1_000_000);
    $('#api_button_openai').trigger('click');
    await globalThis.SillyTavern.getContext().selectCharacterById(0);
  }, pleat.url);
  for (const [turn, line] of LINES.entries()) {
    await page.locator('#send_textarea').fill(line);
    await page.locator('#send_but').click();
    await until(() => expect(server.chats).toHaveLength(turn + 1));
    await page.locator('.last_mes', { hasText: 'Noted.' }).waitFor();
  }
  expectCompacted(server, SAID);
});
