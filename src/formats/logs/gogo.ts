// Go's %v of the messages before k8s.io/kubelet v0.34: `&PodResources{Name:p,Containers:[]*ContainerResources{…},}`.
import type { Tree } from '../tree.ts';
import { type Cursor, checkDepth, expect, type Parsed, take } from './cursor.ts';

const MESSAGE_FIELDS = ['Topology', 'PodResources'];

function readMessage(cursor: Cursor, depth: number): Tree {
  checkDepth(cursor, depth);
  expect(cursor, /&[\w.]+\{/y, 'a message');
  const tree: Tree = Object.create(null);
  while (!take(cursor, /\}/y)) {
    const [, name = ''] = expect(cursor, /(\w+):/y, 'a field or "}"');
    tree[name] = MESSAGE_FIELDS.includes(name) && take(cursor, /nil/y) ? null : readValue(cursor, depth);
    expect(cursor, /,/y, '","');
  }
  return tree;
}

function readValue(cursor: Cursor, depth: number): unknown {
  if (cursor.text[cursor.at] === '&') return readMessage(cursor, depth + 1);
  if (take(cursor, /\[\]\*?[\w.]+\{/y)) {
    const messages: Tree[] = [];
    while (!take(cursor, /\}/y)) {
      messages.push(readMessage(cursor, depth + 1));
      expect(cursor, /,/y, '","');
    }
    return messages;
  }
  if (!take(cursor, /\[/y)) return expect(cursor, /[^,\n]*/y, 'a value')[0];
  const [, items = ''] = expect(cursor, /([^\]\n]*)\]/y, '"]"');
  return items === '' ? [] : items.split(' ');
}

function readSlice(cursor: Cursor): Tree[] {
  expect(cursor, /\[/y, '"["');
  const messages: Tree[] = [];
  while (!take(cursor, / *\]/y)) {
    take(cursor, / */y);
    messages.push(readMessage(cursor, 1));
  }
  return messages;
}

/** A reply, one pod or a slice of pods. */
export function parseGogo(text: string, start: number): Parsed {
  const cursor = { text, at: start };
  const isSlice = text[start] === '[' && !text.startsWith('[]*', start);
  const value = isSlice ? readSlice(cursor) : readValue(cursor, 0);
  return { value: Array.isArray(value) ? { PodResources: value } : value, end: cursor.at };
}
