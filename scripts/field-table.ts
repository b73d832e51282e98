// The messages of a package as the table that drives the readers of src/formats/wire.
import { loadSync, type MessageTypeDefinition } from '@grpc/proto-loader';
import type { FieldTable } from '../src/formats/wire/message-types.ts';

interface MessageDescriptor {
  name: string;
  field: { name: string; number: number; label: string; type: string; typeName: string }[];
}

export function fieldTableOf(proto: string): FieldTable {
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
