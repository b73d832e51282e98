// grpc-js adds its back-off to a date in local time. The first such sum loads the time zones, which takes a sixth of
// the executable's short runs. The same sum in UTC gives the same moment.
import { readFileSync } from 'node:fs';
import type { Plugin } from 'esbuild';

export const grpcDates: Plugin = {
  name: 'grpc-dates',
  setup(bundler): void {
    bundler.onLoad({ filter: /@grpc\/grpc-js\/.*\/backoff-timeout\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll(/\.([gs]et)Milliseconds\(/g, '.$1UTCMilliseconds('),
    }));
  },
};
