// A client for the lab's API server, and the few fields of its objects that the lab reads.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';

export const API_SERVER = 'https://127.0.0.1:6443';
export const ADMIN_TOKEN = randomUUID();
export const DEFAULT_PODS = '/api/v1/namespaces/default/pods';

interface ApiObject {
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    deletionTimestamp?: string;
    deletionGracePeriodSeconds?: number;
    ownerReferences?: { kind: string }[];
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
}

export interface List<Item = ApiObject> {
  items: Item[];
}

export type Phase = 'Pending' | 'Running' | 'Succeeded' | 'Failed';

export interface Pod extends ApiObject {
  spec: {
    nodeName?: string;
    resourceClaims?: object[];
    restartPolicy: string;
    containers: ContainerSpec[];
    initContainers?: ContainerSpec[];
  };
  status: {
    phase: Phase;
    reason?: string;
    message?: string;
    qosClass?: string;
    conditions?: { type: string; status: string }[];
    containerStatuses?: ContainerStatus[];
  };
}

interface ContainerSpec {
  name: string;
  resources: { limits?: Record<string, string> };
}

interface ContainerStatus {
  containerID?: string;
  restartCount: number;
  state: { running?: object; waiting?: { reason: string } };
}

type Verb = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export async function api<Reply = unknown>(verb: Verb, path: string, body?: object): Promise<Reply> {
  const reply = await apiIfFound<Reply>(verb, path, body);
  if (reply === undefined) throw new Error(`${verb} ${path}: not found`);
  return reply;
}

/** Creates the object, unless one of that name exists. */
export async function ensure(path: string, name: string, spec: object): Promise<void> {
  await api('POST', path, { metadata: { name }, spec }).catch((error: Error) => {
    if (!error.message.includes('AlreadyExists')) throw error;
  });
}

/** Gives undefined where the object does not exist. */
export async function apiIfFound<Reply = unknown>(verb: Verb, path: string, body?: object): Promise<Reply | undefined> {
  const response = await openRequest(verb, path, body);
  const reply = await text(response);
  const status = response.statusCode ?? 500;
  if (status === 404) return undefined;
  if (status >= 300) throw new Error(`${verb} ${path}: ${reply}`);
  return response.headers['content-type']?.includes('json') ? JSON.parse(reply) : (reply as Reply);
}

export function openRequest(verb: Verb, path: string, body?: object): Promise<IncomingMessage> {
  const headers = {
    authorization: `Bearer ${ADMIN_TOKEN}`,
    'content-type': verb === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
  };
  return new Promise((resolve, reject) => {
    // The API server makes itself a certificate when it starts.
    request(`${API_SERVER}${path}`, { method: verb, headers, rejectUnauthorized: false }, resolve)
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}
