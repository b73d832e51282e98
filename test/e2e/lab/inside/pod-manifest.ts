// A pod, from the few things that a test cares about.
import { IMAGES, NODE } from '../names.ts';
import { type Claim, claimTemplateName } from './claims.ts';

export interface ContainerOptions {
  limits?: Record<string, string | number>;
  /** `['exit', code, afterMs]` ends the container. `['sleep', 86400]` ignores SIGTERM. Without one, it idles. */
  command?: (string | number)[];
  image?: string;
  env?: Record<string, string>;
  privileged?: boolean;
  /** Volumes of the pod's `spec`. */
  volumeMounts?: { name: string; mountPath: string }[];
}

/** The options at the top level are those of the container `main`. The others are by container name. */
export interface PodOptions extends ContainerOptions {
  containers?: Record<string, ContainerOptions>;
  /** These finish at once, unless they have a command. */
  initContainers?: Record<string, ContainerOptions>;
  /** From 1.29. */
  sidecars?: Record<string, ContainerOptions>;
  /** On 1.34: a ResourceClaim for `main`, allocated these devices of the DRA driver. */
  claim?: Claim;
  /** On 1.34 with `runDraDriverAsDaemonSet`: `main` claims this many devices by a template, and the scheduler picks them. */
  claimedDevices?: number;
  /** Left to the scheduler, instead of being bound to the node at once. */
  scheduled?: boolean;
  /** The keys of taints, or all taints. */
  tolerates?: string[] | 'everything';
  /** terminationGracePeriodSeconds. Only the command `sleep` uses it up. */
  graceSeconds?: number;
  restartPolicy?: 'Always' | 'OnFailure' | 'Never';
  static?: boolean;
  /** Fields of the pod's spec, which replace those made from the other options. */
  spec?: object;
}

export function podManifest(name: string, options: PodOptions) {
  const { containers = {}, initContainers = {}, sidecars = {}, claim, restartPolicy, tolerates = [] } = options;
  const podClaim = podClaimOf(options);
  const isBound = !(options.static || options.scheduled || podClaim);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: {
      containers: [
        containerOf('main', options, podClaim?.name),
        ...Object.entries(containers).map((entry) => containerOf(...entry)),
      ],
      initContainers: [
        ...Object.entries(initContainers).map(([name, init]) =>
          containerOf(name, { command: ['exit', 0, 200], ...init }),
        ),
        ...Object.entries(sidecars).map((entry) => ({ ...containerOf(...entry), restartPolicy: 'Always' })),
      ],
      dnsPolicy: 'Default',
      restartPolicy,
      terminationGracePeriodSeconds: options.graceSeconds,
      tolerations:
        tolerates === 'everything' ? [{ operator: 'Exists' }] : tolerates.map((key) => ({ key, operator: 'Exists' })),
      resourceClaims: podClaim && [podClaim],
      nodeName: isBound ? NODE : undefined,
      // No scheduler has this name, so the lab can allocate the claim and bind the pod itself.
      schedulerName: claim && 'lab',
      ...options.spec,
    },
  };
}

function podClaimOf({ claim, claimedDevices }: PodOptions) {
  if (claimedDevices) return { name: 'accel', resourceClaimTemplateName: claimTemplateName(claimedDevices) };
  return claim && { name: claim.name, resourceClaimName: claim.name };
}

function containerOf(name: string, options: ContainerOptions, claimName?: string): object {
  const { limits, command, image = IMAGES.app, env = {}, privileged, volumeMounts } = options;
  return {
    name,
    image,
    command: command?.map(String),
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    resources: { limits, claims: claimName && [{ name: claimName }] },
    volumeMounts,
    securityContext: privileged ? { privileged } : undefined,
  };
}
