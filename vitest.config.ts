import { defineConfig } from 'vitest/config';

/** Tests that need the build, a child process, Redis, a browser or a download. */
const SYSTEM = 'test/**/*.system.test.ts';
/** These draw a few cases among the quick tests, and all of them among the system tests. */
const PROPERTIES = 'test/{compaction,pipeline}/promises.test.ts';

export default defineConfig({
  test: {
    // Vitest would leave a core free, which is half of a small machine.
    maxWorkers: '100%',
    // Loading Pleat and its token tables takes longer than most files' tests, so a worker does it once.
    // The files then share modules and globals, and a test must undo what it changes in them.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    env: { HF_HUB_OFFLINE: '1' },
    projects: [
      {
        extends: true,
        test: {
          name: 'quick',
          include: ['test/**/*.test.ts'],
          exclude: [SYSTEM],
          env: { PROPERTY_RUNS: process.env.PROPERTY_RUNS ?? '10' },
        },
      },
      {
        extends: true,
        test: {
          name: 'system',
          include: [SYSTEM, PROPERTIES],
          setupFiles: ['test/support/system-setup.ts'],
          // A property test with all of its cases takes a minute on a slow core.
          testTimeout: 180_000,
        },
      },
    ],
  },
});
