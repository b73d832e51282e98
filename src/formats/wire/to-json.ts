import type { Field, Message, MessageType } from './message-types.ts';
import { type Messages, messageType } from './schema.ts';

function valueToJson(type: Field['type'], value: unknown): unknown {
  return typeof type === 'string' ? String(value) : messageToJson(type, value as Message);
}

function messageToJson(type: MessageType, message: Message): Message {
  const json: Message = {};
  for (const field of type.fields) {
    const value = message[field.name];
    if (!Array.isArray(value)) {
      if (value) json[field.name] = valueToJson(field.type, value);
    } else if (value.length > 0) {
      json[field.name] = value.map((item) => valueToJson(field.type, item));
    }
  }
  return json;
}

/** Protobuf's JSON mapping, as grpcurl prints it: defaults are left out and 64-bit numbers are strings. */
export function toProtobufJson<Name extends keyof Messages>(name: Name, message: Messages[Name]): Message {
  return messageToJson(messageType(name), message as unknown as Message);
}
