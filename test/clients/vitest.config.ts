import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/clients/*.run.ts'], testTimeout: 600_000, fileParallelism: false },
});
