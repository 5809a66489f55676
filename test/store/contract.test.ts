import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { MemoryData } from '../../src/store/memory.js';
import { findProgram } from '../support/programs.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { onRedis, storeContract } from './contract.js';

describe('memory', () => storeContract(() => ({ memory: new MemoryData() })));

describe('lmdb', () => {
  const root = mkdtempSync(join(tmpdir(), 'pleat-lmdb-'));
  afterAll(() => rmSync(root, { recursive: true }));
  storeContract(() => ({ dataDir: join(root, randomUUID()) }));
});

for (const program of ['redis-server', 'valkey-server']) {
  describe.skipIf(!findProgram(program))(program, () => {
    let server: TestRedis;
    beforeAll(async () => {
      server = await startRedis({ program });
    });
    afterAll(() => server.stop());
    storeContract(() => onRedis(server.url));
  });
}
