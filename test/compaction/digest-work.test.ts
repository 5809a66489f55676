import { describe, expect, test } from 'vitest';
import { digestOf } from '../../src/compaction/digest/index.js';
import { assistant, call, calling, read, result, user } from '../support/chats.js';

const texts = (entries) => Array.from(entries, ({ text }) => text);
const sh = (cmd, output = '') => ['terminal', { cmd }, output];
const roundsOf = (steps) =>
  steps.flatMap(([name, args, output]) => [calling(call('c', name, args)), result('c', output)]);

function after(...steps) {
  const transcript = read([user('Mend it.'), ...roundsOf(steps)]);
  return digestOf(transcript, [{ from: 0, to: transcript.length }]);
}

describe('files', () => {
  test.each([
    ['write_file', { file_path: 'src/a.ts', content: 'x' }],
    ['frobnicate', { target: 'src/a.ts', new_string: 'x' }],
    ['editor', { command: 'str_replace', path: 'src/a.ts', old_str: 'x' }],
    ['patcher', { input: '*** Begin Patch\n*** Update File: src/a.ts\n@@' }],
    ['deleteFile', { filePath: 'src/a.ts' }],
    ['shell', { command: ['bash', '-lc', "sed -i 's/a/b/' src/a.ts"] }],
    sh("cat > ./src/a.ts <<'EOF'\nrm b.ts\nEOF"),
  ])('%s %j changes one', (name, args) => {
    const { filesChanged, filesRead } = after([name, args, 'Done.']);
    expect([texts(filesChanged), texts(filesRead)]).toEqual([['src/a.ts'], []]);
  });

  test.each([
    ['Read', { filePath: 'src/a.ts' }],
    ['editor', { command: 'view', path: 'src/a.ts' }],
    sh('cat src/a.ts 2>/dev/null | head'),
  ])('%s %j reads one', (name, args) => {
    const { filesChanged, filesRead } = after([name, args, 'x']);
    expect([texts(filesChanged), texts(filesRead)]).toEqual([[], ['src/a.ts']]);
  });

  test('an edit that was refused changes nothing, and is open until one works', () => {
    const edit = (output) => ['edit', { path: 'a.py', text: 'x' }, output];
    const refused = edit('OUTPUT:\nERROR:\nThe old text is not in the file.');
    expect(after(refused).filesChanged).toEqual([]);
    expect(texts(after(refused).errors)).toEqual(['edit a.py → ERROR: The old text is not in the file.']);
    expect(after(refused, edit('Done.')).errors).toEqual([]);
  });

  test('a file is listed once, however its path is written', () => {
    const { filesChanged, filesRead } = after(
      sh('cat src/a.py'),
      sh('touch /app/src/a.py'),
      sh('touch src/a.py lib/a.py'),
    );
    expect([texts(filesChanged).sort(), filesRead]).toEqual([['/app/src/a.py', 'lib/a.py'], []]);
  });

  test('a scratch script goes, with its error, when it is removed', () => {
    const { filesChanged, errors } = after(
      sh('touch /app/try.py'),
      sh('python try.py', 'KeyError: 1'),
      sh('rm try.py'),
    );
    expect([filesChanged, errors]).toEqual([[], []]);
  });
});

describe('errors', () => {
  test.each([
    ["Traceback (most recent call last):\r\n  File 'a.py'\r\nKeyError: 'keel'\r\n", "KeyError: 'keel'"],
    [
      'FAILED t.py::test_a - assert 1 == 2\n=== 1 failed, 3 passed in 0.2s ===\nexit code 0',
      '1 failed, 3 passed: FAILED t.py::test_a',
    ],
    ["src/a.ts(3,1): error TS2304: Cannot find name 'x'.", 'TS2304'],
    ['\u001b[31merror[E0382]: use of moved value\u001b[0m', 'error[E0382]: use of moved value'],
    ['building\nbash: cmake: command not found', 'cmake: command not found'],
    ['Nothing.\n[Process exited with code 2]', 'code 2'],
    ['{"stdout":"","stderr":"fatal: bad object","exit_code":128}', 'fatal: bad object'],
    ['Command: make all\nOutput: no rule for all\nError: (none)\nExit Code: 2', 'no rule for all'],
    ['{"error":{"message":"quota used up"}}', 'quota used up'],
  ])('%j is one', (output, shown) => {
    expect(texts(after(sh('make all', output)).errors)).toEqual([expect.stringContaining(shown)]);
  });

  test.each([
    ['read_file', { path: 'a.py' }, 'try:\n    go()\nexcept KeyError:\n    raise ValueError("error: no")'],
    ['read_file', { path: 'run.log' }, 'started\nKeyError: 7\n1 failed'],
    sh('grep -rn Error . | tail', 'a.py:3: error: old\nexit code 1'),
    sh('docker logs web', 'started\nKeyError: 7'),
    sh('python a.py', 'ValueError: expected and caught\nExit code: 0'),
    sh('pytest', 'test_error.py ..\n2 passed, 0 failed'),
    ['get_order', { id: 7 }, '{"error":null,"status":"failed delivery"}'],
  ])('%s %j with %j is none', (...step) => {
    expect(after(step).errors).toEqual([]);
  });

  test.each([
    ['pytest tests/a.py', 'cd /app && python3 -m pytest -q tests/a.py 2>&1 | tail -5', 0],
    ['pytest tests/a.py::test_b', 'pytest tests/', 0],
    ['pytest tests/a.py', 'pytest', 0],
    ['python /app/try.py', 'python3 try.py', 0],
    ['python -c "1/0"', 'python -c "1/1"', 0],
    ['pytest', 'pytest tests/a.py', 1],
    ['pytest tests/a.py', 'pytest tests/b.py', 1],
    ['pytest tests/a.py', 'pytest --version', 1],
    ['make test', 'make', 1],
    ['npm test', 'npm test -- accounts', 1],
    ['npm test -- accounts', 'npm test', 0],
    ['cargo test', 'cargo test parser', 1],
  ])('after %s fails and %s works, %i stay open', (failing, working, open) => {
    expect(after(sh(failing, 'KeyError: 1'), sh(working, 'Fine.')).errors).toHaveLength(open);
  });

  test('results pair with parallel calls by position', () => {
    const calls = calling(call('c', 'sh', { cmd: 'make a' }), call('c', 'sh', { cmd: 'make b' }));
    const transcript = read([user('Build.'), calls, result('c', 'Built.'), result('c', 'error: no b')]);
    expect(texts(digestOf(transcript, [{ from: 0, to: 4 }]).errors)).toEqual(['make b → error: no b']);
  });
});

test('only a command that commits makes a commit', () => {
  const printed = '[main (root-commit) 9ac01de] Caulk the seams\n 1 file changed';
  const { commits } = after(sh('python test_repo.py', printed), sh('git add . && git commit -m "Caulk"', printed));
  expect(commits).toEqual([{ text: '9ac01de Caulk the seams', at: 4 }]);
});

test('the newest plan replaces the one before it', () => {
  const plan = (...states) => [
    'track',
    { todos: states.map((status, n) => ({ content: `step ${n}`, status })) },
    'Saved.',
  ];
  const { inHand } = after(plan('pending', 'pending', 'pending'), plan('completed', 'in_progress'));
  expect(texts(inHand.plans)).toEqual(['[x] step 0\n[ ] step 1']);
});

test('arguments that are not JSON do no harm', () => {
  const broken = { id: 'c', type: 'function', function: { name: 'lookup', arguments: '{"a":' } };
  const folds = [{ from: 0, to: 3 }];
  const digest = digestOf(read([user('Look.'), calling(broken), result('c', 'None.')]), folds);
  expect(texts(digest.lines(folds, []))).toEqual(['#1-3 Look. → [lookup {"a":: None.]']);
});

test('a short turn gets one line, and a long one a line for each round', () => {
  const long = roundsOf([sh('make a'), sh('make b', 'error: no b'), sh('make c')]);
  const transcript = read([
    user('Tide?'),
    ...roundsOf([['tide', {}, 'High']]),
    assistant('It is high.'),
    user('Build.'),
    ...long,
  ]);
  const folds = [{ from: 0, to: transcript.length }];
  expect(texts(digestOf(transcript, folds).lines(folds, [])).reverse()).toEqual([
    '#1-4 Tide? → [tide: High] It is high.',
    '#5 Build.',
    '#6-7 → [make a]',
    '#8-9 → [make b: error: no b]',
    '#10-11 → [make c]',
  ]);
});
