// A pod, from the few things that a test cares about.
import { IMAGES, NODE } from '../names.ts';
import type { Claim } from './claims.ts';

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
  restartPolicy?: 'Always' | 'OnFailure' | 'Never';
  static?: boolean;
  /** Fields of the pod's spec, which replace those made from the other options. */
  spec?: object;
}

export function podManifest(name: string, options: PodOptions) {
  const { containers = {}, initContainers = {}, sidecars = {}, claim, restartPolicy } = options;
  // No scheduler has this name, so the lab can allocate the claim and bind the pod itself.
  const placement = claim
    ? { schedulerName: 'lab', resourceClaims: [{ name: claim.name, resourceClaimName: claim.name }] }
    : { nodeName: options.static ? undefined : NODE };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: {
      containers: [
        containerOf('main', options, claim),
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
      ...placement,
      ...options.spec,
    },
  };
}

function containerOf(name: string, options: ContainerOptions, claim?: Claim): object {
  const { limits, command, image = IMAGES.app, env = {}, privileged, volumeMounts } = options;
  return {
    name,
    image,
    command: command?.map(String),
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    resources: { limits, claims: claim && [{ name: claim.name }] },
    volumeMounts,
    securityContext: privileged ? { privileged } : undefined,
  };
}
