// Turns proto/cri.proto into types, a table of fields, and the JSON that the stand-in runtime hands to proto-loader.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { loadProtosWithOptionsSync } from '@grpc/proto-loader/build/src/util.js';
import { fieldTableOf } from './field-table.ts';

const PROTO = 'proto/cri.proto';

export function generateCri(out: string): void {
  const generator = createRequire(import.meta.url).resolve('@grpc/proto-loader/build/bin/proto-loader-gen-types.js');
  const flags = ['--longs=Number', '--defaults', '--grpcLib=@grpc/grpc-js', `--outDir=${out}`];
  execFileSync(process.execPath, [generator, ...flags, PROTO]);
  writeFileSync(`${out}/cri-messages.json`, JSON.stringify(fieldTableOf(PROTO)));
  writeFileSync(`${out}/cri.json`, JSON.stringify(loadProtosWithOptionsSync(PROTO).toJSON()));
}
