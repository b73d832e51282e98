// The workloads of a random history. They never ask for more than is free, so the scheduler can place them all.
import type { ContainerOptions } from '../e2e/lab/inside/pod-manifest.ts';
import type { WorkloadOptions } from '../e2e/lab/inside/workloads.ts';
import { DEVICE, DRA_DRIVER, IMAGES } from '../e2e/lab/names.ts';
import type { Add, World } from './actions.ts';
import { HARDWARE } from './harms.ts';
import type { Random } from './random.ts';

const TOTALS: Record<string, number> = { cpu: 6, [DRA_DRIVER]: 4 };
const TRIES = 8;

type Workload = Pick<Add, 'kind' | 'options'>;

export function liveWorkloads({ workloads, ended }: World): Add[] {
  return [...workloads.values()].filter(({ name }) => !ended.has(name));
}

/** Of all its replicas together. */
export function need(options: WorkloadOptions, resource: string): number {
  const { containers, sidecars, initContainers = {}, claimedDevices = 0, replicas = 1 } = options;
  if (resource === DRA_DRIVER) return replicas * claimedDevices;
  const of = ({ limits }: ContainerOptions) => Number(limits?.[resource] ?? 0);
  const running = [options, ...Object.values({ ...containers, ...sidecars })].reduce((sum, c) => sum + of(c), 0);
  return replicas * Math.max(running, ...Object.values(initContainers).map(of));
}

export function free(world: World, resource: string): number {
  return world.facts.deadPlugins.includes(resource) ? 0 : unused(world, resource);
}

/** What is free while the resource's plugin runs. */
export function unused(world: World, resource: string): number {
  const { unhealthy } = world.facts;
  const healthy = Object.keys(HARDWARE[resource]?.devices ?? {}).filter((id) => !unhealthy.includes(id));
  const taken = liveWorkloads(world).reduce((sum, { options }) => sum + need(options, resource), 0);
  return Math.max(0, (TOTALS[resource] ?? healthy.length) - taken);
}

/** Gives a function that makes the next workload, or nothing if none of that shape fits. */
export function workloadMaker(world: World, { pick, chance, deck }: Random) {
  const resources = Object.keys(HARDWARE).filter((name) => world.minor >= 29 || !name.endsWith('cdi-cri'));
  const nextResource = deck(resources);
  // Two of NVIDIA's plugins would set the same variable.
  const others = resources.filter((name) => !name.includes('gpu'));
  const devices = (): Record<string, number> => ({
    ...(chance(25) && { [pick(others)]: 1 }),
    [nextResource()]: pick([1, 1, 1, 2]),
  });
  const pinned = (cpu = pick([1, 1, 2])) => ({ cpu, memory: pick(['128Mi', '256Mi']) });
  const withInit = (limits: Record<string, number>) => ({ limits, initContainers: { init: { limits } } });

  const nextKind = deck<Add['kind']>(['Pod', 'Deployment', 'Deployment', 'StatefulSet', 'StatefulSet', 'DaemonSet']);
  function service(options: WorkloadOptions, kind = nextKind()): Workload {
    if (kind !== 'Deployment') return { kind, options };
    // With no device to spare, a rollout has to end an old pod first.
    const workloadSpec = { strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } } };
    return { kind, options: { ...options, replicas: chance(30) ? 2 : 1, workloadSpec } };
  }
  const nextJobSpec = deck<object | null>([
    null,
    { backoffLimit: 0 },
    { backoffLimit: 0, ttlSecondsAfterFinished: 0 },
    { backoffLimit: 0, ttlSecondsAfterFinished: 0 },
    { backoffLimit: 1 },
  ]);
  function job(options: WorkloadOptions): Workload {
    const workloadSpec = nextJobSpec() ?? undefined;
    return { kind: workloadSpec ? 'Job' : 'Pod', options: { ...options, restartPolicy: 'Never', workloadSpec } };
  }

  const slowToStop = { command: ['sleep', 86400], graceSeconds: 2 };
  const shapes = {
    device: () => service({ limits: devices(), ...(chance(30) && slowToStop) }),
    job: () => job(chance(40) ? withInit(devices()) : { limits: { ...devices(), ...(chance(40) && pinned()) } }),
    short: () => job({ limits: devices(), command: ['exit', 0, 1000] }),
    looping: () => service({ limits: devices(), command: ['exit', 1, 300] }),
    several: () => service({ limits: devices(), containers: { second: { limits: devices() }, plain: {} } }),
    pinned: () => service({ limits: { ...pinned(), ...(chance(50) && devices()) } }),
    cpus: () => service({ limits: pinned() }),
    // Under full-pcpus-only, a restart rejects a container that has more CPUs than are free.
    wide: () => service({ limits: pinned(pick([3, 4])) }),
    bystander: () =>
      service(
        pick<WorkloadOptions>([
          { limits: { cpu: 0.5, memory: '128Mi' } },
          { image: IMAGES.cuda },
          { privileged: true },
        ]),
      ),
    init: () => service(withInit(devices())),
    prepared: () => service({ limits: pinned(), initContainers: { init: { limits: pinned() } } }),
    static: () => service({ limits: chance(50) ? devices() : pinned(), static: true }, 'Pod'),
    sidecar: () => service({ limits: chance(50) ? devices() : {}, sidecars: { sidecar: { limits: devices() } } }),
    claim: () => service({ claimedDevices: 1 }),
    stubborn: () =>
      service({ limits: { [pick([DEVICE, 'nvidia.com/gpu'])]: 1 }, ...slowToStop }, pick(['Pod', 'Deployment'])),
  } satisfies Record<string, () => Workload>;
  type Shape = keyof typeof shapes;

  const nextShape = deck<Shape>([
    ...(['device', 'job', 'job', 'short', 'looping', 'several', 'pinned', 'wide', 'bystander'] as const),
    ...(['init', 'init', 'prepared', 'static'] as const),
    ...(world.minor >= 29 ? (['sidecar'] as const) : []),
    ...(world.minor >= 34 ? (['claim', 'claim'] as const) : []),
  ]);
  let serial = 0;

  const fits = ({ options }: Workload) =>
    [...resources, ...Object.keys(TOTALS)].every((resource) => need(options, resource) <= free(world, resource));

  /** `given` replaces the shape's own workload, and is not held against what is free. */
  return (shape: Shape = nextShape(), given?: Workload): Add | undefined => {
    let workload = given;
    for (let tries = 0; !workload && tries < TRIES; tries++) workload = [shapes[shape]()].find(fits);
    return workload && { do: 'add', kind: workload.kind, name: `${shape}${++serial}`, options: workload.options };
  };
}
