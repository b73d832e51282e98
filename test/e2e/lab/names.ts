// What the tests and the code inside the sandbox both have to know.

export const VERSIONS = ['1.18.8', '1.25.3', '1.34.3'];
export const NODE = 'lab-node';

/** Dev-1 to Dev-4, without topology. */
export const DEVICE = 'example.com/resource';
/** GPU-0 to GPU-3, two on each NUMA node. */
export const GPU = 'example.com/gpu';
export const DRA_DRIVER = 'dra.example.com';
