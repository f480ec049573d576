import type { State } from "./observe.js";
import type { Diagnostic } from "../diagnostic.js";
import type { ObjectId } from "../names.js";

export interface RolloutStep {
  readonly state: State;
  readonly message: string;
}

export interface Rollout extends ObjectId {
  /** `Done` or `Failed`; in a dry run, the state of the next step. */
  readonly state: State;
  readonly revision: string;
  /** The pod that it failed on. */
  readonly pod?: string | undefined;
  readonly reason: string;
  readonly steps: readonly RolloutStep[];
}

export interface RolloutReport {
  readonly rollouts: readonly Rollout[];
  readonly dryRun: boolean;
  readonly diagnostics: readonly Diagnostic[];
}
