// The pods of a random history. Like a scheduler, this never asks for more than is free.
import type { ContainerOptions, PodOptions } from '../e2e/lab/inside/pod-manifest.ts';
import { DEVICE, GPU } from '../e2e/lab/names.ts';
import type { Add, World } from './actions.ts';
import { resourceOf } from './harms.ts';
import type { Random } from './random.ts';

const CAPACITY = { [DEVICE]: 4, [GPU]: 4, cpu: 6 };
const TRIES = 8;

export function livePods({ pods, ended }: World): [string, Add][] {
  return [...pods].filter(([name]) => !ended.has(name));
}

export function need(pod: PodOptions, resource: string): number {
  const of = ({ limits }: ContainerOptions) => Number(limits?.[resource] ?? 0);
  const running = [pod, ...Object.values({ ...pod.containers, ...pod.sidecars })].reduce((sum, c) => sum + of(c), 0);
  return Math.max(running, ...Object.values(pod.initContainers ?? {}).map(of));
}

function fits(world: World, pod: PodOptions): boolean {
  return Object.entries(CAPACITY).every(([resource, capacity]) => {
    const unhealthy = [...world.unhealthy].filter((id) => resourceOf(id) === resource).length;
    const taken = livePods(world).reduce((sum, [, { options }]) => sum + need(options, resource), 0);
    return need(pod, resource) <= Math.max(0, capacity - unhealthy - taken);
  });
}

/** Gives a function that makes the next pod, or nothing if none of that shape fits. */
export function podMaker(world: World, { pick, chance, deck }: Random) {
  const devices = (): Record<string, number> =>
    chance(20) ? { [DEVICE]: 1, [GPU]: 1 } : { [pick([DEVICE, GPU])]: pick([1, 1, 2]) };
  const pinned = () => ({ cpu: pick([1, 1, 2]), memory: pick(['128Mi', '256Mi']) });
  const shapes = {
    device: () => ({ limits: devices() }),
    several: () => ({ limits: devices(), containers: { second: { limits: devices() }, plain: {} } }),
    pinned: () => ({ limits: { ...pinned(), ...(chance(50) && devices()) } }),
    cpus: () => ({ limits: pinned() }),
    fractional: () => ({ limits: { cpu: 0.5, memory: '128Mi' } }),
    init() {
      const resource = pick([DEVICE, GPU]);
      return { limits: { [resource]: 1 }, initContainers: { init: { limits: { [resource]: pick([1, 2]) } } } };
    },
    'pinned-init': () => ({ limits: pinned(), initContainers: { init: { limits: pinned() } } }),
    static: () => ({ limits: chance(50) ? devices() : pinned(), static: true }),
    sidecar: () => ({ limits: chance(50) ? devices() : {}, sidecars: { sidecar: { limits: devices() } } }),
    claim() {
      const device = `accel-${pick([0, 1, 2])}`;
      return { claim: { name: device, devices: [device] } };
    },
    stubborn: () => ({ limits: { [GPU]: 1 }, command: ['sleep', 86400] }),
  } satisfies Record<string, () => PodOptions>;
  type Shape = keyof typeof shapes;

  const nextShape = deck<Shape>([
    ...(['device', 'several', 'pinned', 'cpus', 'fractional', 'init', 'pinned-init', 'static'] as const),
    ...(world.minor >= 29 ? (['sidecar'] as const) : []),
    ...(world.minor >= 34 ? (['claim', 'claim'] as const) : []),
  ]);
  let serial = 0;

  return (shape: Shape = nextShape()): Add | undefined => {
    for (let attempt = 0; attempt < TRIES; attempt++) {
      const options: PodOptions = shapes[shape]();
      if (!options.static && !options.sidecars && chance(55)) options.restartPolicy = 'Never';
      if (fits(world, options)) return { do: 'add', name: `${shape}${++serial}`, options };
    }
    return undefined;
  };
}
