// Each agent is started with `pleat run`, and a scripted model has it read files until several windows are full.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, filler, tag } from '../support/chats.js';
import { runPleat } from '../support/cli.js';
import { countPrompt } from '../support/model-server.js';
import { temporaryFolder } from '../support/proxy.js';
import { serverOf } from '../upstream/setup.js';
import { expectCompacted, has } from './setup.js';

const TASK = 'Read every part, and say what they have in common.';
const ROUNDS = 44;

const AGENTS = {
  claude: { args: ['-p', TASK], window: 16_384, read: (file_path) => ['Read', { file_path }] },
  codex: {
    args: ['exec', '--skip-git-repo-check', '--sandbox', 'danger-full-access', TASK],
    window: 16_384,
    read: (path) => ['exec_command', { cmd: `cat ${path}` }],
  },
  opencode: { args: ['run', TASK], window: 16_384, read: (filePath) => ['read', { filePath }] },
  qwen: { args: ['--prompt', TASK], window: 24_576, read: (file_path) => ['read_file', { file_path }] },
  pi: { args: ['--print', TASK], window: 8192, read: (path) => ['read', { path }] },
};

for (const [name, { args, window: usual, read }] of Object.entries(AGENTS)) {
  const window = Number(process.env.WINDOW ?? usual);
  test.skipIf(!has(name))(name, async () => {
    const [server, home] = [await serverOf({ window, tools: true, strict: false }), await temporaryFolder()];
    const parts = Array.from(
      { length: ROUNDS },
      (_, n) => `${tag(n)}\n${filler(window / 16, n).replaceAll('. ', '.\n')}\n`,
    );
    for (const [n, text] of parts.entries()) await writeFile(join(home, `part${n}.txt`), text);
    let [round, hasLookedUp] = [0, false];
    const lacking = [];
    server.onChat = ({ body, text }) => {
      const offered = (body.tools ?? []).map((tool) => tool.function.name);
      const [reader] = read('');
      if (!offered.includes(reader)) {
        const loading = { tool_calls: [call('load', 'load_tools', { names: [reader] })] };
        return offered.includes('load_tools') ? loading : { content: 'A title' };
      }
      if (!text.includes(TASK) || (round > 0 && !text.includes(tag(round - 1)))) lacking.push(round);
      if (round === ROUNDS - 4 && !hasLookedUp && offered.includes('recall_history')) {
        hasLookedUp = true;
        return {
          reasoning_content: 'Part 2?',
          content: 'Let me look back.',
          tool_calls: [call('look', 'recall_history', { query: tag(2) })],
        };
      }
      if (round === ROUNDS) return { content: 'They are all filler.' };
      return {
        reasoning_content: 'Next.',
        tool_calls: [call(`call_${round}`, ...read(join(home, `part${round++}.txt`)))],
      };
    };
    const env = { PLEAT_UPSTREAM: server.url, PLEAT_PORT: '0', PLEAT_EMBEDDING_MODEL: 'none' };
    const { code, stdout, stderr } = await runPleat(['run', '--', name, ...args], { env, home });
    if (process.env.PROMPTS)
      await writeFile(join(process.env.PROMPTS, `${name}.jsonl`), server.chats.map(({ raw }) => raw).join('\n'));
    expect({ code, round, lacking, hasLookedUp }, stdout.slice(-1000) + stderr.slice(-2000)).toEqual({
      code: 0,
      round: ROUNDS,
      lacking: [],
      hasLookedUp: true,
    });
    expect(stdout).toContain('They are all filler.');
    expectCompacted(server, countPrompt({ messages: parts.map((content) => ({ content })) }));
  });
}
