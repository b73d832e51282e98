// A runtime's word on whether pods run, without any devices. A pod's UID is `u` and its name.
import { newRuntime } from '../../src/evidence/runtime/runtime.ts';

export const exited = (exitCode: number, finishedAt = '2026-03-01T11:00:02.000Z') => ({
  state: 'exited',
  exitCode,
  finishedAt,
});

/** From each pod's name to its containers. A sandbox is ready if one of them runs, unless it is said otherwise. */
export function lives(pods: Record<string, object[]>, { isWhole = true, isReady = undefined } = {}) {
  const plain = {
    name: 'main',
    state: 'running',
    attempt: 0,
    createdAt: null,
    startedAt: null,
    finishedAt: null,
    exitCode: null,
  };
  const containers = Object.entries(pods).flatMap(([pod, all]) =>
    all.map((fields, index) => {
      const unknown = { pid: null, cpuset: null, given: null };
      return { id: `${pod}${index}`, namespace: 'ns', pod, uid: `u${pod}`, ...plain, ...unknown, ...fields };
    }),
  );
  const sandboxes = Object.keys(pods).map((name) => ({
    namespace: 'ns',
    name,
    uid: `u${name}`,
    isReady: isReady ?? containers.some(({ pod, state }) => pod === name && state === 'running'),
    createdAt: '2026-03-01T09:00:00.000Z',
  }));
  return { runtime: newRuntime({ name: null, isWhole, pods: sandboxes, containers }) };
}
