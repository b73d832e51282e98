// Turns proto/ into the wire types, and into the schema that the bundle carries.
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { loadSync, type MessageTypeDefinition } from '@grpc/proto-loader';
import { loadProtosWithOptionsSync } from '@grpc/proto-loader/build/src/util.js';
import type { FieldTable } from '../src/formats/wire/messages.ts';

interface MessageDescriptor {
  name: string;
  field: { name: string; number: number; label: string; type: string; typeName: string }[];
}

/** The messages of a package as the table that drives the readers of src/formats/wire. */
function fieldTableOf(proto: string): FieldTable {
  return Object.values(loadSync(proto, { keepCase: true }))
    .filter((definition): definition is MessageTypeDefinition<object, object> => 'fileDescriptorProtos' in definition)
    .map(({ type }) => type as MessageDescriptor)
    .map(({ name, field }) => ({
      name,
      fields: field.map(({ name, number, label, type, typeName }) => ({
        name,
        number,
        repeated: label === 'LABEL_REPEATED',
        type: type === 'TYPE_MESSAGE' ? typeName.replace(/^.*\./, '') : type.replace('TYPE_', '').toLowerCase(),
      })),
    }));
}

const OUT = 'src/formats/wire/generated';
const PROTOS = ['proto/v1.proto', 'proto/v1alpha1.proto'];
const CRI = 'proto/cri.proto';

rmSync(OUT, { recursive: true, force: true });
const typeGenerator = createRequire(import.meta.url).resolve('@grpc/proto-loader/build/bin/proto-loader-gen-types.js');
execFileSync(process.execPath, [
  typeGenerator,
  ...['--longs=Number', '--defaults', '--grpcLib=@grpc/grpc-js', `--outDir=${OUT}`, ...PROTOS, CRI],
]);

// v1alpha1 is a subset of v1, so the readers need the v1 messages alone.
writeFileSync(`${OUT}/messages.json`, JSON.stringify(fieldTableOf('proto/v1.proto')));
writeFileSync(`${OUT}/cri-messages.json`, JSON.stringify(fieldTableOf(CRI)));

// The stand-in kubelet hands these to proto-loader again, so that it needs no file at run time.
const [firstType] = Object.values(loadSync(PROTOS)).filter((definition) => 'fileDescriptorProtos' in definition);
const files = (firstType as MessageTypeDefinition<object, object>).fileDescriptorProtos;
writeFileSync(`${OUT}/descriptors.json`, JSON.stringify(files.map((file) => file.toString('base64'))));

// What proto-loader takes in place of a file, for the stand-in runtime and the Pods API.
for (const name of ['cri', 'pods'])
  writeFileSync(`${OUT}/${name}.json`, JSON.stringify(loadProtosWithOptionsSync(`proto/${name}.proto`).toJSON()));
