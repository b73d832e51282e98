// A random history, in rounds: churn, an ordinary restart, more churn, a fault, and what makes that worse or hides it.
import type { Checkpoint } from '../e2e/lab/names.ts';
import { DEVICE } from '../e2e/lab/names.ts';
import type { Action, Add, Restart, World } from './actions.ts';
import { endsByItself, HARDWARE, harmsOf, resourceOf } from './harms.ts';
import { seeded } from './random.ts';
import { free, livePods, need, podMaker } from './shapes.ts';
import type { Truth } from './truth.ts';

/** Each action is chosen once the one before it has been performed. */
export type StepPlan = Iterable<Action | undefined>;

const FEWEST_HOLDERS = 4;
const MOST_PODS = 8;

export function* randomPlan(world: World, seed: string, latest: () => Truth): Generator<StepPlan> {
  const random = seeded(seed);
  const { pick, chance, deck } = random;
  const add = podMaker(world, random);
  const { facts } = world;

  const somePod = (suits: (options: Add['options'], name: string) => unknown, among = livePods(world)) => {
    const suitable = among.filter(([name, { options }]) => suits(options, name));
    return suitable.length > 0 ? pick(suitable)[0] : undefined;
  };
  const remove = (name?: string, graceSeconds = 5): Action | undefined =>
    name === undefined ? undefined : { do: 'delete', name, graceSeconds };
  const removeAny = () =>
    remove(
      somePod(() => true, [...world.pods]),
      pick([0, 5, 5]),
    );
  const finish = (): Action | undefined => {
    const name = somePod(
      ({ restartPolicy, command }, name) => restartPolicy === 'Never' && !command && !facts.toldToFinish.includes(name),
    );
    return name ? { do: 'finish', name, code: pick([0, 1, 137]) } : undefined;
  };
  const crash = (): Action | undefined => {
    const name = somePod(
      (options, name) => !options.restartPolicy && !options.command && !options.claim && !world.crashed.has(name),
    );
    return name ? { do: 'crash', name } : undefined;
  };
  const recreate = (): Action | undefined => {
    const name = somePod((options) => !options.static);
    return name ? { do: 'recreate', name } : undefined;
  };
  const restart = (more?: Partial<Restart>): Action => ({
    do: 'restart',
    pluginDelayMs: pick([0, 1000, 3000]),
    ...more,
  });
  const grow = () => (world.pods.size < MOST_PODS && add()) || removeAny();
  const holders = () =>
    livePods(world).filter(([, { options }]) => Object.keys(HARDWARE).some((resource) => need(options, resource) > 0));
  const someHeld = () => {
    const held = latest()
      .containers.filter(({ pod }) => !endsByItself(pod))
      .flatMap(({ devices }) => devices);
    return held.length > 0 ? pick(held) : 'Dev-1';
  };
  const asking = (resource: string, count = 1) => add('device', { limits: { [resource]: count } });

  const churn = deck<() => Action | undefined>([grow, grow, removeAny, removeAny, finish, crash, recreate]);

  const event = deck<() => Action>([
    ...[restart, restart, restart, restart],
    () => ({ do: 'reboot', pluginDelayMs: pick([0, 2000]) }),
    () => ({ do: 'reregister' }),
    () => {
      const going = chance(50)
        ? finish()
        : remove(
            somePod((options) => !options.static && !options.claim),
            0,
          );
      return restart({ whileDown: [going, add('cpus')].filter((action) => action !== undefined) });
    },
  ]);

  const damage = (name: Checkpoint) => [restart(chance(50) ? { remove: name } : { corrupt: name })];
  const manager = deck<Checkpoint>(['cpu', 'memory']);
  const draFaults: (() => StepPlan)[] = [
    () => damage('dra'),
    function* unregistered() {
      yield { do: 'driver', fault: 'unregistered' };
      yield add('claim');
    },
    function* refusedPrepare() {
      yield { do: 'driver', fault: 'refuses-prepare' };
      yield add('claim');
    },
    function* refusedUnprepare() {
      const pod = add('claim');
      yield* [pod, { do: 'driver', fault: 'refuses-unprepare' }, remove(pod?.name, 1)];
    },
    function* lostCdiFile() {
      const pod = add('claim');
      yield* [pod, pod && { do: 'lose-cdi-file', name: pod.name }];
    },
  ];
  const fault = deck<() => StepPlan>([
    () => damage('devices'),
    () => damage('devices'),
    () => damage(manager()),
    () => [{ do: 'health', id: someHeld(), isHealthy: false }],
    () => [{ do: 'plugin', resource: resourceOf(someHeld()), isUp: false }],
    () => [asking(DEVICE, 5)],
    function* orphan() {
      const pod = add('stubborn');
      yield* [pod, pod && { do: 'force-delete', name: pod.name }];
    },
    ...(world.minor >= 34 ? draFaults : []),
  ]);

  function* aftermath(): StepPlan {
    const [dead] = facts.deadPlugins;
    if (dead) yield asking(dead);
    const harmed = harmsOf(latest()).flatMap(({ kind, ids }) => (kind === 'lost' || kind === 'orphan' ? ids : []));
    for (const resource of [...new Set(harmed.map(resourceOf))].slice(0, 2)) {
      if (free(world, resource) > 0) yield asking(resource);
    }
    yield pick([() => add('cpus'), crash, restart])();
  }

  function* repair(): StepPlan {
    const harms = harmsOf(latest()).filter(({ kind }) => !['unhealthy', 'plugin-down', 'blocked'].includes(kind));
    for (const id of facts.unhealthy) yield { do: 'health', id, isHealthy: true };
    for (const resource of facts.deadPlugins) yield { do: 'plugin', resource, isUp: true };
    if (facts.driverFault) yield { do: 'driver', fault: null };
    for (const name of facts.orphans) yield { do: 'finish', name, code: 0 };
    for (const name of [...world.pods.keys()]) {
      const isHarmed = harms.some(({ pods }) => pods.includes(name));
      if (isHarmed || world.stuck.has(name) || facts.blocked[name]) yield remove(name);
    }
  }

  function* ordinaryDay(): StepPlan {
    yield* repair();
    for (const name of [...world.pods.keys()].filter((name) => name.startsWith('cpus')).slice(1)) yield remove(name);
    for (let tries = 0; tries < FEWEST_HOLDERS && holders().length < FEWEST_HOLDERS; tries++) yield add();
    for (let count = pick([1, 2]); count > 0; count--) yield churn()();
  }

  while (true) {
    yield ordinaryDay();
    yield [event()()];
    yield ordinaryDay();
    yield fault()();
    yield aftermath();
  }
}
