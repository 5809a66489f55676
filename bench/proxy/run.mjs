// Usage: npm run bench -- [gateways] [formats] [scale] [firstSight] [streams] [slowReader] [sessions] [idle] [embedded] [redis]
// With no benchmark named it runs all, and with no store both. Redis needs redis-server on the PATH.
import { cpus, totalmem } from 'node:os';
import { formats, gateways } from './gateways.mjs';
import { firstSight, idle, scale, sessions, slowReader, streams } from './loads.mjs';
import { startPleat, startUpstream } from './targets.mjs';

const loads = { formats, scale, firstSight, streams, slowReader, sessions, idle };
const NAMES = ['gateways', ...Object.keys(loads)];
const STORES = ['embedded', 'redis'];
const given = process.argv.slice(2);
const unknown = given.find((word) => !NAMES.includes(word) && !STORES.includes(word));
if (unknown) throw new Error(`Unknown word "${unknown}". Allowed: ${[...NAMES, ...STORES].join(', ')}`);
const chosen = (all) => (all.some((one) => given.includes(one)) ? all.filter((one) => given.includes(one)) : all);

function show(title, rows) {
  const rounded = ([name, value]) => [name, typeof value === 'number' ? Number(value.toFixed(2)) : value];
  console.log(`\n${title}`);
  console.table(rows.map((row) => Object.fromEntries(Object.entries(row).map(rounded))));
}

console.log(`${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`);
const upstream = await startUpstream();
try {
  for (const name of chosen(NAMES)) {
    if (name === 'gateways') show(name, await gateways(upstream, chosen(STORES)));
    for (const store of name in loads ? chosen(STORES) : []) {
      show(`${name}, ${store}`, await loads[name](() => startPleat(upstream, store), upstream));
    }
  }
} finally {
  await upstream.stop();
}
