// A small project, a task in it, and the rounds in which a model would do that task.
import { join } from 'node:path';

const MODULES = `accounts budgets coupons deposits exports fees grants invoices journals leases mortgages orders payroll
  quotes refunds salaries taxes vouchers`.split(/\s+/);

export const TASK =
  'Amounts are rounded down in every module under src. Fix that as NOTES.md says, until npm test passes.';
export const RULE = 'taxes.js must use Math.ceil';
export const PLAN = [
  'Change Math.floor to Math.round in each module',
  'Treat the exception in the notes',
  'Run all tests',
  'Add a line to the changelog',
];

const helper = (name, n) => `
/** Adds up the ${name} of group ${n}, leaving out those that were cancelled. */
export function sumOfGroup${n}(entries) {
  const open = entries.filter((entry) => entry.group === ${n} && !entry.cancelled);
  return open.reduce((total, entry) => total + cents(entry.amount), 0);
}
`;

const moduleOf = (name) =>
  `export const cents = (amount) => Math.floor(amount * 100);\n${[1, 2, 3, 4, 5, 6].map((n) => helper(name, n)).join('')}`;

export const PROJECT = {
  'package.json': JSON.stringify({ name: 'ledger', type: 'module', scripts: { test: 'node check.js' } }),
  'CHANGELOG.md': '# Changes\n',
  'NOTES.md': `# Rounding

Every module turns an amount into cents with its own function, cents. They all round down today, so that customers
lose up to a cent on each line, and the totals differ from the bank's.

- Round to the nearest cent.
- Leave the names of all exports as they are, since the reports import them.
- One exception: ${RULE}, because the tax office demands it.
- Do not add a dependency.
`,
  'check.js': `const names = process.argv.length > 2 ? process.argv.slice(2) : ${JSON.stringify(MODULES)};
let failed = 0;
for (const name of names) {
  const { cents } = await import(\`./src/\${name}.js\`);
  if (cents(0.016) === 2 && cents(0.012) === (name === 'taxes' ? 2 : 1)) continue;
  console.log(\`FAIL \${name}: AssertionError: wrong rounding\`);
  failed++;
}
console.log(\`Tests: \${failed} failed, \${names.length - failed} passed\`);
process.exit(failed ? 1 : 0);
`,
  ...Object.fromEntries(MODULES.map((name) => [`src/${name}.js`, moduleOf(name)])),
};

/** Each round's text and call. An agent without a tool for to-dos gets its plan as text. */
export function roundsOf(client, folder) {
  const mend = (name) => {
    const path = join(folder, 'src', `${name}.js`);
    return [client.read(path), client.edit(path, 'Math.floor', name === 'taxes' ? 'Math.ceil' : 'Math.round')];
  };
  const plan = (done) => (client.plan ? [client.plan(PLAN, done)] : []);
  const [first, ...others] = MODULES.filter((name) => name !== 'taxes');
  const [notes, planning, ...work] = [
    client.read(join(folder, 'NOTES.md')),
    ...plan(0),
    client.run('npm test'),
    ...mend(first),
    client.run(`npm test -- ${first}`),
    ...others.flatMap(mend),
    ...plan(1),
    ...mend('taxes'),
    client.run('npm test'),
    client.run('echo "- Round to the nearest cent" >> CHANGELOG.md'),
  ].map((call) => ({ call }));
  const text = client.plan ? undefined : `My plan:\n${PLAN.map((step, n) => `${n + 1}. ${step}.`).join('\n')}`;
  return [notes, { ...planning, text }, ...work];
}
