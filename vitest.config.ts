import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/e2e/**'],
          setupFiles: ['test/support/setup.ts'],
          testTimeout: 60_000,
          // The tests mostly wait for processes, and loading the source anew for each file would double their time.
          isolate: false,
          maxWorkers: 4,
          env: { PATH: `${import.meta.dirname}/test/support/no-cluster:${process.env.PATH}` },
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          globalSetup: ['test/e2e/lab/install.ts'],
          // Each file has a lab of its own. CI runs two side by side.
          maxWorkers: Number(process.env.PODRES_LABS ?? 1),
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
    ],
  },
});
