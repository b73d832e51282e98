// The fixed lists of names in podres's JSON, shared by the schemas and the code.

export const FORMAT_VERSION = 1;

export const APIS = ['v1', 'v1alpha1'] as const;

export type Api = (typeof APIS)[number];

export const RESOURCE_KINDS = ['devices', 'cpus', 'memory', 'claims'] as const;

export type ResourceKind = (typeof RESOURCE_KINDS)[number];

/** What a source can report. `pods` means every pod, also those that hold nothing. */
export const TOPICS = ['pods', ...RESOURCE_KINDS] as const;

export type Topic = (typeof TOPICS)[number];

export const CONTAINER_ROLES = ['app', 'init', 'sidecar'] as const;

export const CONTAINER_STATES = ['waiting', 'running', 'terminated'] as const;

export const CPU = 'cpu';

/** For sentences such as "Not read: the pod list". Each kind is collected and joined in this order. */
export const EVIDENCE_TITLES = {
  list: "the kubelet's answer",
  allocatable: 'the allocatable resources',
  checkpoints: 'the checkpoints',
  runtime: 'the container runtime',
  hardware: 'the hardware',
  config: "the kubelet's configuration",
  pods: 'the pod list',
  node: 'the Node',
  slices: 'the ResourceSlices',
  taints: 'the DeviceTaintRules',
  claims: 'the ResourceClaims',
  events: 'the Events',
  log: "the kubelet's log",
};

export type EvidenceName = keyof typeof EVIDENCE_TITLES;

export const EVIDENCE_NAMES = Object.keys(EVIDENCE_TITLES) as EvidenceName[];

export const GAP_CODES = [
  'evidence-missing',
  'not-reported',
  'not-compared',
  'filtered',
  'unsettled',
  'no-api-server',
  'pods-unidentified',
  'cannot-tell',
  'unknown-fields',
  'different-sources',
  'different-nodes',
  'node-passed-over',
  'saved-caveat',
] as const;

export type GapCode = (typeof GAP_CODES)[number];

/** The reasons for a `cannot-tell` gap. */
export const GAP_REASONS = [
  'in-transit',
  'witnesses-differ',
  'devices-untold',
  'devices-unrecognised',
  'container-state-unknown',
  'containers-uninspected',
  'offer-unconfirmed',
  'shares-unrecorded',
  'cpusets-untold',
  'policy-unconfirmed',
  'claims-unlisted',
  'claim-requests-unknown',
  'ids-are-tokens',
  'checkpoints-only',
  'see-check',
  'count-unconfirmed',
  'file-unreadable',
  'partial-list',
  'not-recorded',
  'node-not-ready',
  'pool-incomplete',
] as const;

export type GapReason = (typeof GAP_REASONS)[number];

export const CAUSES = [
  'checkpoint-missing',
  'checkpoint-corrupt',
  'policy-changed',
  'hardware-changed',
  'plugin-late',
  'plugin-error',
  'zero-request',
  'too-few-free',
  'numa-fragmented',
  'numa-group-blocked',
  'init-container',
  'container-restarted',
  'force-deleted',
  'plugin-down',
  'device-unhealthy',
  'driver-unregistered',
  'prepare-failed',
  'cdi-missing',
  'self-assigned',
  'offered-twice',
  'version-changed',
  'sandbox-failed',
  'create-failed',
  'own-allocation',
  'ids-changed',
  'variable-conflict',
] as const;

export type Cause = (typeof CAUSES)[number];

/** From best to worst. */
export const VERDICTS = ['ok', 'partial', 'warning', 'fault'] as const;

export const SUBJECTS = ['pods', 'held', 'free', 'allocatable'] as const;

export const OPERATORS = ['=', '>=', '<='] as const;

export const DEVICE_STATES = ['held', 'free', 'unavailable', 'unrecorded', 'unknown'] as const;
export type DeviceState = (typeof DEVICE_STATES)[number];
