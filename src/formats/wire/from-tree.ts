// A parsed JSON, YAML or text document to a message, whatever the spelling of its keys and numbers.
import { Trouble } from '../../model/trouble.ts';
import { isTree, wrongTypeAt } from '../tree.ts';
import { emptyMessage, type Field, fieldNamed, type Message, type MessageType } from './message-types.ts';
import { type Messages, messageType } from './schema.ts';

interface ReadOptions {
  path: (string | number)[];
  unknownFields: Set<string>;
}

function wrongType({ path }: ReadOptions, expected: string, value: unknown): Trouble {
  return new Trouble(wrongTypeAt(path, expected, value));
}

function readValue(readOptions: ReadOptions, type: Field['type'], value: unknown): unknown {
  if (type === 'string') {
    if (typeof value === 'string') return value;
    throw wrongType(readOptions, 'a string', value);
  }
  if (type !== 'integer') return readMessage(readOptions, type, value);
  const number = typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value;
  if (Number.isInteger(number)) return number;
  throw wrongType(readOptions, 'a whole number', value);
}

function readList(readOptions: ReadOptions, type: Field['type'], list: unknown): unknown[] {
  if (!Array.isArray(list)) throw wrongType(readOptions, 'a list', list);
  return list.map((item, index) => {
    readOptions.path.push(index);
    const value = readValue(readOptions, type, item);
    readOptions.path.pop();
    return value;
  });
}

function readMessage(readOptions: ReadOptions, type: MessageType, tree: unknown): Message {
  if (!isTree(tree)) throw wrongType(readOptions, 'an object', tree);
  const message = emptyMessage(type);
  for (const key in tree) {
    const field = fieldNamed(type, key);
    if (!field) readOptions.unknownFields.add(`${type.name}.${key.slice(0, 60)}`);
    if (!field || tree[key] === null) continue;
    readOptions.path.push(key);
    message[field.name] = (field.repeated ? readList : readValue)(readOptions, field.type, tree[key]);
    readOptions.path.pop();
  }
  return message;
}

export function messageFromTree<Name extends keyof Messages>(
  name: Name,
  tree: unknown,
  unknownFields: Set<string>,
): Messages[Name] {
  return readMessage({ path: [], unknownFields }, messageType(name), tree) as unknown as Messages[Name];
}
