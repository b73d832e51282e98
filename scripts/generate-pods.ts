// Turns proto/pods.proto into the JSON that proto-loader takes in place of a file.
import { writeFileSync } from 'node:fs';
import { loadProtosWithOptionsSync } from '@grpc/proto-loader/build/src/util.js';

export function generatePods(out: string): void {
  writeFileSync(`${out}/pods.json`, JSON.stringify(loadProtosWithOptionsSync('proto/pods.proto').toJSON()));
}
