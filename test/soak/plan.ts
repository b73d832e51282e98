// A random history, in rounds: churn and an ordinary event, twice; then churn, a fault, and what makes it worse or hides it.
import { type Checkpoint, DEVICE } from '../e2e/lab/names.ts';
import type { Account } from './account.ts';
import { type Action, type Add, type Restart, type World, workloadOf } from './actions.ts';
import { endsByItself, HARDWARE, mayBeAtRisk, resourceOf } from './harms.ts';
import { seeded } from './random.ts';
import { free, liveWorkloads, need, unused, workloadMaker } from './shapes.ts';

/** Each action is chosen once the one before it has been performed. */
export type StepPlan = Iterable<Action | undefined>;

const FEWEST_HOLDERS = 4;
const MOST_WORKLOADS = 8;
const PLUGIN_DELAYS_MS = [20, 20, 200, 1000, 2000, 3000, 3000, 6000];
/** NVIDIA's driver takes more than 30 s. */
const SLICE_DELAYS_MS = [0, 0, 2000, 5000, 5000, 10_000, 10_000, 35_000];

export function* randomPlan(world: World, seed: string, latest: () => Account): Generator<StepPlan> {
  const random = seeded(seed);
  const { pick, chance, deck } = random;
  const add = workloadMaker(world, random);
  const { facts } = world;

  function toSome(suits: (workload: Add) => unknown, act: (name: string) => Action, among = liveWorkloads(world)) {
    const suitable = among.filter(suits);
    return suitable.length > 0 ? act(pick(suitable).name) : undefined;
  }
  const remove = (name: string): Action => ({ do: 'delete', name });
  const removeAny = () => toSome(() => true, remove, [...world.workloads.values()]);
  const finish = (suits = (_: Add) => true) =>
    toSome(
      (workload) => workload.name.startsWith('job') && suits(workload),
      (name) => ({ do: 'finish', name, code: pick([0, 0, 1, 137]) }),
    );
  // After a lost checkpoint the init container is given devices again, and the crashed container needs more.
  const lacksRoom = ({ name, options }: Add) =>
    options.initContainers &&
    latest().harms.some(({ kind, pods }) => kind === 'lost' && pods.map(workloadOf).includes(name)) &&
    Object.keys(HARDWARE).some((resource) => free(world, resource) < need(options, resource));
  const crash = () =>
    toSome(
      (workload) => {
        const { restartPolicy, command, claimedDevices } = workload.options;
        return !(restartPolicy || command || claimedDevices || world.crashed.has(workload.name) || lacksRoom(workload));
      },
      (name) => ({ do: 'crash', name }),
    );
  const isReplaced = ({ kind, name }: Add) => kind !== 'Pod' && kind !== 'Job' && !endsByItself(name);
  const deletePod = () => toSome(isReplaced, (name) => ({ do: 'delete-pod', name, graceSeconds: pick([0, 2, 2]) }));
  const rollOut = () => toSome(isReplaced, (name) => ({ do: 'roll-out', name }));
  const grow = () => (world.workloads.size < MOST_WORKLOADS && add()) || removeAny();
  const churn = deck<() => Action | undefined>([
    grow,
    grow,
    grow,
    removeAny,
    removeAny,
    finish,
    crash,
    deletePod,
    rollOut,
  ]);

  const [pluginDelay, sliceDelay] = [deck(PLUGIN_DELAYS_MS), deck(SLICE_DELAYS_MS)];
  const delays = () => ({ pluginDelayMs: pluginDelay(), sliceDelayMs: world.minor >= 34 ? sliceDelay() : 0 });
  const restart = (more?: Partial<Restart>): Action => ({ do: 'restart', ...delays(), ...more });
  const reboot = (): Action => ({ do: 'reboot', ...delays() });
  // Without a log, nothing distinguishes a pod at risk that was deleted just then from one that was rejected.
  const isNotAtRisk = ({ name }: Add) =>
    !latest().truth.pods.some((pod) => workloadOf(pod.metadata.name) === name && mayBeAtRisk(pod));
  const event = deck<() => Action>([
    ...[restart, restart, restart, restart, restart, restart, reboot, reboot],
    () => ({ do: pick(['reregister', 'replace-plugins'] as const), pluginDelayMs: pluginDelay() }),
    () => restart({ justAfter: finish(isNotAtRisk) }),
    () => {
      const isDeletable = (workload: Add) => isNotAtRisk(workload) && !workload.options.static;
      const going = (chance(50) && finish()) || toSome(isDeletable, remove);
      return restart({ whileDown: [going, add('cpus')].filter((action) => action !== undefined) });
    },
  ]);

  const isWanted = (resource: string) => liveWorkloads(world).some(({ options }) => need(options, resource) > 0);
  const someHeld = () => {
    const held = latest().truth.containers.flatMap(({ devices }) => devices);
    return held.length > 0 ? pick(held) : 'Dev-1';
  };
  const someIdle = () => pick(Object.keys(HARDWARE).filter((resource) => !isWanted(resource))) ?? DEVICE;
  const asking = (resource: string, count = 1, scheduled = true) =>
    add('device', { kind: 'Pod', options: { limits: { [resource]: count }, scheduled } });

  const damage = (name: Checkpoint) => [restart(chance(50) ? { remove: name } : { corrupt: name })];
  const manager = deck<Checkpoint>(['cpu', 'memory']);
  const draFaults: (() => StepPlan)[] = [
    () => [add('claim'), ...damage('dra')],
    function* unregistered() {
      yield { do: 'driver', fault: 'unregistered' };
      yield add('claim');
    },
    function* refusedPrepare() {
      yield { do: 'driver', fault: 'refuses-prepare' };
      yield add('claim');
    },
    function* refusedUnprepare() {
      const workload = add('claim');
      yield* [workload, { do: 'driver', fault: 'refuses-unprepare' }, workload && remove(workload.name)];
    },
    function* lostCdiFile() {
      const workload = add('claim');
      yield* [workload, workload && { do: 'lose-cdi-file', name: workload.name }];
    },
  ];
  const fault = deck<() => StepPlan>([
    () => damage('devices'),
    () => damage('devices'),
    () => [add('cpus'), ...damage(manager())],
    () => [{ do: 'health', id: someHeld(), isHealthy: false }],
    () => [{ do: 'plugin', resource: resourceOf(someHeld()), isUp: false }],
    () => [{ do: 'plugin', resource: someIdle(), isUp: false }],
    () => [asking(DEVICE, 5, false)],
    function* orphan() {
      const workload = add('stubborn');
      yield* [workload, workload && { do: 'force-delete', name: workload.name }];
    },
    ...(world.minor >= 34 ? draFaults : []),
  ]);

  function* aftermath(): StepPlan {
    const [dead] = facts.deadPlugins;
    if (dead) yield asking(dead, 1, unused(world, dead) > 0 && chance(50));
    const harmed = latest().harms.flatMap(({ kind, ids }) => (kind === 'lost' || kind === 'orphan' ? ids : []));
    for (const resource of [...new Set(harmed.map(resourceOf))].slice(0, 2)) {
      if (free(world, resource) > 0) yield asking(resource);
    }
    yield pick([() => add('cpus'), crash, restart])();
  }

  /** Half of the workloads whose rejected pods were replaced stay, and so do the Failed pods of a Deployment or Job. */
  function* repair(): StepPlan {
    const { harms, replaced } = latest();
    for (const id of facts.unhealthy) yield { do: 'health', id, isHealthy: true };
    for (const resource of facts.deadPlugins) yield { do: 'plugin', resource, isUp: true };
    if (facts.driverFault) yield { do: 'driver', fault: null };
    if (facts.orphans.length > 0) yield { do: 'stop-orphans' };
    for (const name of [...world.workloads.keys()]) {
      const isOwn = ({ pods }: { pods: string[] }) => pods.map(workloadOf).includes(name);
      if (harms.some(isOwn) || world.stuck.has(name) || (replaced.some(isOwn) && chance(50))) yield remove(name);
    }
  }

  const holders = () =>
    liveWorkloads(world).filter(({ options }) => Object.keys(HARDWARE).some((resource) => need(options, resource) > 0));

  function* ordinaryDay(first?: Action): StepPlan {
    yield first;
    yield* repair();
    for (const name of [...world.workloads.keys()].filter((name) => name.startsWith('cpus')).slice(1))
      yield remove(name);
    for (let tries = 0; tries < FEWEST_HOLDERS && holders().length < FEWEST_HOLDERS; tries++) yield add();
    for (let count = pick([1, 2]); count > 0; count--) yield churn()();
  }

  const fullCoresOnly = deck([true, true, false]);
  while (true) {
    yield ordinaryDay({ do: 'full-pcpus-only', isOn: fullCoresOnly() });
    yield [event()()];
    yield ordinaryDay();
    yield [event()()];
    yield ordinaryDay();
    yield fault()();
    yield aftermath();
  }
}
