// How each agent is set up and started, and what it calls its tools. The settings are those of docs/clients.md.
const todosOf = (steps, done) =>
  steps.map((content, n) => ({
    id: `${n + 1}`,
    content,
    status: n < done ? 'completed' : n === done ? 'in_progress' : 'pending',
  }));

export const CLIENTS = {
  opencode: {
    files: (baseURL) => ({
      '.config/opencode/opencode.json': {
        provider: { pleat: { npm: '@ai-sdk/openai-compatible', options: { baseURL }, models: { qwen3: {} } } },
        model: 'pleat/qwen3',
        compaction: { auto: false, prune: false },
      },
    }),
    command: (task) => ['opencode', 'run', task],
    read: (filePath) => ['read', { filePath }],
    edit: (filePath, oldString, newString) => ['edit', { filePath, oldString, newString }],
    run: (command) => ['bash', { command, description: 'Run a command' }],
    plan: (steps, done) => [
      'todowrite',
      { todos: todosOf(steps, done).map((todo) => ({ ...todo, priority: 'high' })) },
    ],
  },
  qwen: {
    files: (baseUrl) => ({
      '.qwen/settings.json': {
        modelProviders: {
          openai: [{ id: 'qwen3', baseUrl, envKey: 'PLEAT_KEY', generationConfig: { contextWindowSize: 1_000_000 } }],
        },
        env: { PLEAT_KEY: 'none' },
        security: { auth: { selectedType: 'openai' } },
        model: { name: 'qwen3' },
      },
    }),
    command: (task) => ['qwen', '--yolo', task],
    read: (file_path) => ['read_file', { file_path }],
    edit: (file_path, old_string, new_string) => ['edit', { file_path, old_string, new_string }],
    run: (command) => ['run_shell_command', { command, is_background: false }],
  },
  pi: {
    files: (baseUrl) => ({
      '.pi/agent/models.json': {
        providers: {
          pleat: { baseUrl, api: 'openai-completions', apiKey: 'none', models: [{ id: 'qwen3' }] },
        },
      },
      '.pi/agent/settings.json': { defaultProvider: 'pleat', defaultModel: 'qwen3', compaction: { enabled: false } },
    }),
    command: (task) => ['pi', '--print', task],
    read: (path) => ['read', { path }],
    edit: (path, oldText, newText) => ['edit', { path, edits: [{ oldText, newText }] }],
    run: (command) => ['bash', { command }],
  },
};
