// Turns proto/cri.proto into types, and into the JSON that proto-loader takes in place of a file.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { loadProtosWithOptionsSync } from '@grpc/proto-loader/build/src/util.js';

const PROTO = 'proto/cri.proto';

export function generateCri(out: string): void {
  const generator = createRequire(import.meta.url).resolve('@grpc/proto-loader/build/bin/proto-loader-gen-types.js');
  const flags = ['--longs=Number', '--defaults', '--grpcLib=@grpc/grpc-js', `--outDir=${out}`];
  execFileSync(process.execPath, [generator, ...flags, PROTO]);
  writeFileSync(`${out}/cri.json`, JSON.stringify(loadProtosWithOptionsSync(PROTO).toJSON()));
}
