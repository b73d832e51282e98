// A List, Get or allocatable reply as a tree, from JSON, YAML or Go's text forms.

import { allocatableFromWire } from '../../evidence/list/from-wire.ts';
import { isTree, type Tree } from '../../formats/tree.ts';
import { messageFromTree } from '../../formats/wire/from-tree.ts';
import { fieldNamed } from '../../formats/wire/message-types.ts';
import { type Messages, messageType } from '../../formats/wire/schema.ts';
import type { Content } from './dump.ts';

function fieldsIn(tree: Tree, type: keyof Messages): Map<string, unknown> {
  const known = Object.entries(tree).flatMap(([key, value]) => {
    const field = fieldNamed(messageType(type), key);
    return field ? [[field.name, value] as const] : [];
  });
  return new Map(known);
}

function isPod(value: unknown): boolean {
  if (!isTree(value)) return false;
  const fields = fieldsIn(value, 'PodResources');
  const hasOtherKeys = fields.size < Object.keys(value).length;
  return fields.has('name') && (fields.has('containers') || (fields.has('namespace') && !hasOtherKeys));
}

function listOf(tree: Tree, unknownFields: Set<string>): Content {
  return { kind: 'listReply', pods: messageFromTree('ListPodResourcesResponse', tree, unknownFields).podResources };
}

/** Null if the value is no reply at all. */
export function readReply(value: unknown, unknownFields: Set<string>): Content | null {
  if (Array.isArray(value)) {
    if (value.length === 0) return { kind: 'empty', isArray: true };
    return value.some(isPod) ? listOf({ podResources: value }, unknownFields) : null;
  }
  if (!isTree(value)) return null;
  if (Object.keys(value).length === 0) return { kind: 'empty' };

  const pods = fieldsIn(value, 'ListPodResourcesResponse').get('podResources');
  if (isTree(pods)) {
    const { podResources } = messageFromTree('GetPodResourcesResponse', value, unknownFields);
    return podResources && { kind: 'lonePod', pods: [podResources] };
  }
  if (pods !== undefined) return listOf(value, unknownFields);
  if (isPod(value)) return { kind: 'lonePod', pods: [messageFromTree('PodResources', value, unknownFields)] };

  if (fieldsIn(value, 'AllocatableResourcesResponse').size === 0 || 'name' in value) return null;
  const reply = messageFromTree('AllocatableResourcesResponse', value, unknownFields);
  return { kind: 'evidence', evidenceValue: { name: 'allocatable', value: allocatableFromWire(reply) } };
}
