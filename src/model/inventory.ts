// The states in which `podres devices` can show a device.

export const DEVICE_STATES = ['held', 'free', 'unavailable', 'unrecorded', 'unknown'] as const;
export type DeviceState = (typeof DEVICE_STATES)[number];
