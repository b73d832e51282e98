// Plays the steps for a lost checkpoint on a small model of the controllers, the scheduler and the kubelet.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SEEDED } from '../../support/arbitraries.ts';
import { gpuNode, incidentsIn } from '../../support/incidents.ts';

const GPUS = [...'abcdef'];

const forgottenPod = fc.record({
  controller: fc.constantFrom('ReplicaSet', 'DaemonSet', 'StatefulSet', 'Job', 'Node', null),
  namespace: fc.constantFrom('ns', 'other'),
  tolerates: fc.boolean(),
  grace: fc.constantFrom(0, 1, 5, 30),
});
const situation = fc.record({
  forgotten: fc.array(forgottenPod, { minLength: 1, maxLength: 5 }),
  /** A pod that came after the restart has the first GPU, which a forgotten pod has too, or the last. */
  newcomer: fc.constantFrom(null, 'a', 'f'),
  queued: fc.nat(6),
  isCordoned: fc.boolean(),
  /** As in a snapshot of an earlier release. */
  lacksTolerations: fc.boolean(),
});

function podsOf({ forgotten, newcomer }) {
  const healthy = { name: 'new', namespace: 'ns', controller: 'ReplicaSet', has: newcomer, records: newcomer };
  return [...forgotten.map((pod, at) => ({ ...pod, name: `p${at}`, has: GPUS[at] })), ...(newcomer ? [healthy] : [])];
}

function stepsFor(given) {
  const entries = podsOf(given).map(({ tolerates, grace, ...pod }) => [
    pod.name,
    { ...pod, toleratesTaints: given.lacksTolerations ? undefined : tolerates, hasNoGracePeriod: grace === 0 },
  ]);
  return incidentsIn(gpuNode(Object.fromEntries(entries))).flatMap(({ steps }) => steps);
}

/** Gives the harm that the steps do. A tick is a second, and the kubelet picks the worst GPU that it counts as free. */
function play(given, steps): string[] {
  const harms: string[] = [];
  let running = podsOf(given);
  let pending = Array.from({ length: given.queued }, (_, at) => ({ name: `queued${at}` }));
  let wanted = [];
  let [now, isTainted] = [0, false];
  const [quotas, saved] = [new Set(), new Map()];
  const isInApi = ({ goneAt = Number.POSITIVE_INFINITY }) => goneAt > now;
  const fresh = ({ name, namespace, controller, tolerates }) => ({ name, namespace, controller, tolerates });

  function admit(pod) {
    const free = GPUS.filter((gpu) => !running.some(({ records }) => records === gpu));
    const gpu = free.find((each) => running.some(({ has }) => has === each)) ?? free[0];
    if (running.some(({ has }) => has === gpu)) harms.push(`${pod.name} shares a GPU`);
    running.push({ ...pod, has: gpu, records: gpu });
  }

  function tick(seconds = 1) {
    for (const end = now + seconds; now < end; now++) {
      running = running.filter(({ stopsAt = Number.POSITIVE_INFINITY }) => stopsAt > now);
      const made = wanted.filter(({ namespace, from }) => from <= now && !quotas.has(namespace));
      wanted = wanted.filter((pod) => !made.includes(pod));
      pending = [...pending, ...made].filter((pod) => {
        const passesCordon = !given.isCordoned || pod.tolerates || pod.controller === 'DaemonSet';
        const fits = running.filter(isInApi).length < GPUS.length;
        if (!passesCordon || (isTainted && !pod.tolerates && !pod.passesTaint) || !fits) return true;
        admit(pod);
        return false;
      });
    }
  }

  /** Gives the seconds until kubectl returns. */
  function remove(pod, grace = pod.grace): number {
    if (pod.records) harms.push(`${pod.name} was healthy`);
    if (pod.controller === null && !saved.has(pod.name)) harms.push(`${pod.name} is lost`);
    if (pod.controller === 'Job' && given.newcomer !== 'a') harms.push(`the Job of ${pod.name} fails for no need`);
    Object.assign(pod, { stopsAt: now + Math.max(grace, 2), goneAt: grace === 0 ? now : now + Math.max(grace, 2) });
    const from = { ReplicaSet: now, Job: now, DaemonSet: pod.goneAt, StatefulSet: pod.goneAt }[pod.controller];
    if (from !== undefined) wanted.push({ ...fresh(pod), from });
    return pod.goneAt - now;
  }

  function run(command: string) {
    const [, verb, namespace, names = ''] = /(\w+ \w+)(?: podres-repair)? -n (\w+)((?: \w+)*)/.exec(command) ?? [];
    const named = running.filter((pod) => isInApi(pod) && names.split(' ').includes(pod.name));
    if (command.startsWith('kubectl taint')) isTainted = !command.endsWith('-');
    else if (verb === 'create quota') quotas.add(namespace);
    else if (verb === 'delete quota') quotas.delete(namespace);
    else if (verb === 'get pod') for (const pod of named) saved.set(pod.name, fresh(pod));
    else if (verb === 'wait pod') running = running.filter((pod) => !named.includes(pod));
    else if (verb === 'delete pod')
      tick(Math.max(0, ...named.map((pod) => remove(pod, command.includes('--grace-period=1') ? 1 : undefined))));
    else if (command.includes('kubectl create -f'))
      pending.push(...[...saved.values()].map((pod) => ({ ...pod, passesTaint: command.includes('podres-repair') })));
    else expect(command).toMatch(/podres (wait|check)/);
  }

  const statics = running.filter(({ controller }) => controller === 'Node');
  for (const { text, command } of steps) {
    if (command) run(command);
    else if (text.includes('staticPodPath')) tick(Math.max(...statics.map((pod) => remove(pod, 30))));
    else if (text.endsWith(' back.')) statics.map(fresh).forEach(admit);
    tick();
  }
  tick(60);
  const waiting = given.isCordoned ? [] : [...saved.keys()].filter((name) => !running.some((pod) => pod.name === name));
  return [
    ...harms,
    ...waiting.map((name) => `${name} has not come back`),
    ...running.flatMap(({ name, records }) => (records ? [] : `${name} is still forgotten`)),
    ...(isTainted || quotas.size > 0 ? ['new pods are still kept away'] : []),
  ];
}

it('does no harm with any mix of owners, tolerations and grace periods', () => {
  const property = fc.property(situation, (given) => {
    expect(play(given, stepsFor(given))).toEqual([]);
  });
  fc.assert(property, { ...SEEDED, numRuns: 500 });
});

it.each([
  ['the taint', (command) => (command.includes('--overwrite') ? null : command), /shares a GPU/],
  ['the quota', (command) => (command.includes('quota') ? null : command), /shares a GPU/],
  ['the grace period', (command) => command.replace('--grace-period=1', ''), /shares a GPU/],
  ['the copy', (command) => (command.includes('umask') ? null : command), /is lost/],
  ["the copy's toleration", (command) => command.replace('key:"podres-repair"', ''), /has not come back/],
  ['the wait for a Job', (command) => (command.includes('Succeeded') ? null : command), /fails for no need/],
])('would do harm without %s, so the model can see it', (_, change, harm) => {
  const harms = fc.sample(situation, { ...SEEDED, numRuns: 200 }).flatMap((given) =>
    play(
      given,
      stepsFor(given).map(({ text, command }) => ({ text: command ? '' : text, command: command && change(command) })),
    ),
  );
  expect(harms.join('\n')).toMatch(harm);
});
