export type { Cluster, ClusterReader } from './cluster/cluster.js';
export type { Environment, Project } from './config/project.js';
export { type Failure, ShipError } from './failure/error.js';
export type { Image } from './image/image.js';
export type { KubeObject } from './objects/object.js';
export type { Json, Planned } from './pipeline/task.js';
export type { Result } from './report/result.js';
export type { Context, ReadContext, Task } from './tasks/context.js';
export type { Values } from './tasks/values.js';
