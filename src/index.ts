/** Pleat as a library. What is exported here keeps working in every later release. */

export type { Plan, PlannedMessage } from './library/plan.js';
export { createPleat, type Logger, memoryStore, type Pleat, type PleatOptions } from './library/pleat.js';
export { type Store, StoreError } from './store/store.js';
