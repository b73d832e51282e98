// grpc-js adds its delays to a date in local time. The first such sum loads the time zones, which takes a tenth of the
// executable's short runs. The same sum in UTC gives the same moment.
import { readFileSync } from 'node:fs';
import type { Plugin } from 'esbuild';

export const grpcDates: Plugin = {
  name: 'grpc-dates',
  setup(bundler): void {
    bundler.onLoad({ filter: /@grpc\/grpc-js\/.*\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replaceAll(/\.([gs]et)(Milliseconds|Seconds)\(/g, '.$1UTC$2('),
    }));
  },
};
