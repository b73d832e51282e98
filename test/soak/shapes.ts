// The pods of a random history. Like a scheduler, this never asks for more than is free.
import type { ContainerOptions, PodOptions } from '../e2e/lab/inside/pod-manifest.ts';
import { DEVICE, IMAGES } from '../e2e/lab/names.ts';
import type { Add, World } from './actions.ts';
import { HARDWARE } from './harms.ts';
import type { Random } from './random.ts';

const PINNABLE_CPUS = 6;
const TRIES = 8;

export function livePods({ pods, ended }: World): [string, Add][] {
  return [...pods].filter(([name]) => !ended.has(name));
}

export function need(pod: PodOptions, resource: string): number {
  const of = ({ limits }: ContainerOptions) => Number(limits?.[resource] ?? 0);
  const running = [pod, ...Object.values({ ...pod.containers, ...pod.sidecars })].reduce((sum, c) => sum + of(c), 0);
  return Math.max(running, ...Object.values(pod.initContainers ?? {}).map(of));
}

export function free(world: World, resource: string): number {
  const { unhealthy, deadPlugins } = world.facts;
  if (deadPlugins.includes(resource)) return 0;
  const healthy = Object.keys(HARDWARE[resource]?.devices ?? {}).filter((id) => !unhealthy.includes(id));
  const taken = livePods(world).reduce((sum, [, { options }]) => sum + need(options, resource), 0);
  return Math.max(0, (resource === 'cpu' ? PINNABLE_CPUS : healthy.length) - taken);
}

/** Gives a function that makes the next pod, or nothing if none of that shape fits. */
export function podMaker(world: World, { pick, chance, deck }: Random) {
  const resources = Object.keys(HARDWARE).filter((name) => world.minor >= 29 || !name.endsWith('cdi-cri'));
  const nextResource = deck(resources);
  // Two of NVIDIA's plugins would set the same variable.
  const others = resources.filter((name) => !name.includes('gpu'));
  const devices = (): Record<string, number> => ({
    ...(chance(25) && { [pick(others)]: 1 }),
    [nextResource()]: pick([1, 1, 1, 2]),
  });
  const pinned = () => ({ cpu: pick([1, 1, 2]), memory: pick(['128Mi', '256Mi']) });
  const shapes = {
    device: () => ({ limits: devices() }),
    job: () => ({ limits: { ...devices(), ...(chance(40) && pinned()) }, restartPolicy: 'Never' }),
    short: () => ({ limits: devices(), command: ['exit', 0, 1000], restartPolicy: 'Never' }),
    looping: () => ({ limits: devices(), command: ['exit', 1, 300] }),
    several: () => ({ limits: devices(), containers: { second: { limits: devices() }, plain: {} } }),
    pinned: () => ({ limits: { ...pinned(), ...(chance(50) && devices()) } }),
    cpus: () => ({ limits: pinned() }),
    bystander: () =>
      pick<PodOptions>([{ limits: { cpu: 0.5, memory: '128Mi' } }, { image: IMAGES.cuda }, { privileged: true }]),
    init() {
      const limits = devices();
      return { limits, initContainers: { init: { limits } } };
    },
    'pinned-init': () => ({ limits: pinned(), initContainers: { init: { limits: pinned() } } }),
    static: () => ({ limits: chance(50) ? devices() : pinned(), static: true }),
    sidecar: () => ({ limits: chance(50) ? devices() : {}, sidecars: { sidecar: { limits: devices() } } }),
    claim: () => ({ claim: { name: `claim${serial + 1}`, devices: [`accel-${pick([0, 1, 2, 3])}`] } }),
    stubborn: () => ({ limits: { [pick([DEVICE, 'nvidia.com/gpu'])]: 1 }, command: ['sleep', 86400] }),
  } satisfies Record<string, () => PodOptions>;
  type Shape = keyof typeof shapes;

  const nextShape = deck<Shape>([
    ...(['device', 'job', 'job', 'short', 'looping', 'several', 'pinned', 'bystander'] as const),
    ...(['init', 'pinned-init', 'static'] as const),
    ...(world.minor >= 29 ? (['sidecar'] as const) : []),
    ...(world.minor >= 34 ? (['claim', 'claim'] as const) : []),
  ]);
  let serial = 0;

  const fits = (pod: PodOptions) =>
    [...resources, 'cpu'].every((resource) => need(pod, resource) <= free(world, resource)) &&
    ![...world.pods.values()].some(({ options }) => pod.claim && options.claim?.devices[0] === pod.claim.devices[0]);

  /** `options` replaces the shape's own, and is not held against what is free. */
  return (shape: Shape = nextShape(), options?: PodOptions): Add | undefined => {
    const pod = options ?? Array.from({ length: TRIES }, (): PodOptions => shapes[shape]()).find(fits);
    return pod && { do: 'add', name: `${shape}${++serial}`, options: pod };
  };
}
