// A random history: stretches of healthy steps, each followed by a fault, new pods that may run into it, and the repair.
import { type Checkpoint, DEVICE, GPU } from '../e2e/lab/names.ts';
import type { Action, Add, Restart, World } from './actions.ts';
import { seeded } from './random.ts';
import { livePods, need, podMaker } from './shapes.ts';
import type { Truth } from './truth.ts';

/** Each action is chosen once the one before it has taken effect. */
export type StepPlan = Iterable<Action | undefined>;

const HEALTHY_STRETCH = 5;

export function* randomPlan(world: World, seed: string, latest: () => Truth): Generator<StepPlan> {
  const random = seeded(seed);
  const { pick, chance, deck } = random;
  const add = podMaker(world, random);

  const somePod = (suits: (options: Add['options'], name: string) => unknown, among = livePods(world)) => {
    const suitable = among.filter(([name, { options }]) => suits(options, name));
    return suitable.length > 0 ? pick(suitable) : undefined;
  };
  const remove = (name?: string, graceSeconds = 0): Action | undefined =>
    name === undefined ? undefined : { do: 'delete', name, graceSeconds };
  const removeAny = () => remove(somePod(() => true, [...world.pods])?.[0], pick([0, 0, 5]));
  const removeHolder = (...resources: string[]) =>
    remove(somePod((options) => resources.some((resource) => need(options, resource) > 0))?.[0]);
  const finish = (code: number): Action | undefined => {
    const job = somePod(({ restartPolicy }) => restartPolicy === 'Never');
    return job && { do: 'finish', name: job[0], code };
  };
  const restart = (more?: Partial<Restart>): Action => ({ do: 'restart', pluginDelayMs: pick([0, 0, 1000]), ...more });

  const growth = () => [add() ?? removeAny()];
  const healthy = deck<() => StepPlan>([
    ...Array.from({ length: 5 }, () => growth),
    () => [removeAny()],
    () => [finish(0)],
    () => [finish(1)],
    () => [{ do: 'reregister' }],
    ...Array.from({ length: 3 }, () => () => [restart()]),
    function* churnWhileDown() {
      const going = chance(50)
        ? finish(pick([0, 1]))
        : remove(somePod((options) => !options.static, [...world.pods])?.[0]);
      const coming = chance(60) ? add(pick(['cpus', 'fractional'] as const)) : undefined;
      yield restart({ whileDown: [going, coming].filter((action) => action !== undefined) });
    },
    function* recreate() {
      const [name, again] = somePod((options) => !options.static) ?? [];
      yield* [remove(name), again];
    },
    function* crash() {
      const pod = somePod(({ restartPolicy }, name) => !restartPolicy && !world.crashed.has(name));
      yield pod && { do: 'crash', name: pod[0] };
    },
  ]);

  const damage = (name: Checkpoint) => [restart(chance(50) ? { remove: name } : { corrupt: name })];
  const manager = deck<Checkpoint>([
    'cpu',
    ...(world.minor >= 22 ? (['memory'] as const) : []),
    ...(world.minor >= 34 ? (['dra'] as const) : []),
  ]);
  const fault = deck<() => StepPlan>([
    () => damage('devices'),
    () => damage('devices'),
    () => damage(manager()),
    () => damage(manager()),
    () => [{ do: 'reboot' }],
    () => [
      { do: 'health', id: pick(['Dev-1', ...latest().containers.flatMap(({ devices }) => devices)]), isHealthy: false },
    ],
    function* orphan() {
      yield removeHolder(GPU);
      const stubborn = add('stubborn');
      yield stubborn;
      if (stubborn && !world.ended.has(stubborn.name)) yield { do: 'force-delete', name: stubborn.name };
    },
  ]);

  function* newcomers(): StepPlan {
    for (const shape of ['device', 'pinned', 'device'] as const) yield add(shape) ?? removeHolder(DEVICE, GPU);
  }

  function* repair(): StepPlan {
    for (const id of [...world.unhealthy]) yield { do: 'health', id, isHealthy: true };
    for (const name of [...world.orphans]) yield { do: 'finish', name, code: 0 };
    for (const name of inTrouble()) yield remove(name);
    yield add();
  }

  function inTrouble(): string[] {
    const { harms } = latest();
    return [...world.pods.keys()].filter(
      (name) => world.stuck.has(name) || harms.some(({ pods }) => pods.includes(name)),
    );
  }

  function* several(count: number, next: () => () => StepPlan): StepPlan {
    for (let done = 0; done < count; done++) yield* next()();
  }

  yield several(4, () => growth);
  while (true) {
    // Even a plain restart can fail a pod. It goes in a step of its own, so that the next steps are healthy again.
    for (let done = 0; done < HEALTHY_STRETCH; done++) {
      yield inTrouble().length > 0 ? repair() : several(pick([1, 1, 2]), healthy);
    }
    yield fault()();
    yield newcomers();
    yield repair();
  }
}
