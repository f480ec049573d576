import type { Diagnostic } from "../diagnostic.js";
import { positionOf } from "../input.js";
import { fullName, idOf, type ObjectId } from "../names.js";
import type { Workload } from "../objects/workload.js";
import type { StampedGraph } from "../pipeline.js";
import { valueAt } from "../value.js";

export interface StaleWorkload extends ObjectId {
  readonly file: string;
  readonly line: number;
  /** The config's target, if there is one. */
  readonly target?: string;
  /** `subject` is a source, such as `configmap/app`, or another thing that `stamp` writes. */
  readonly changes: readonly { readonly subject: string; readonly action: "add" | "update" | "remove" | "trim" }[];
}

export interface CheckReport {
  readonly stale: readonly StaleWorkload[];
  readonly diagnostics: readonly Diagnostic[];
}

/** An object as reports name it. */
export function located({ id, place }: Pick<Workload, "id" | "place">): Omit<StaleWorkload, "changes"> {
  const { file, line } = place ? positionOf(place) : { file: "", line: 0 };
  return { ...idOf(id), file, line };
}

export function checkReport({ stampings, diagnostics }: StampedGraph): CheckReport {
  const stale = stampings
    .filter(({ changes }) => changes.length > 0)
    .map(({ node: { workload }, changes }) => {
      const actions = new Map<string, StaleWorkload["changes"][number]["action"]>();
      for (const { subject, path, value } of changes) {
        const added = valueAt(workload.value, path) === undefined && !actions.has(subject);
        actions.set(subject, value === undefined ? "remove" : added ? "add" : "update");
      }
      const list = [...actions].map(([subject, action]) => ({ subject, action }));
      return { ...located(workload), changes: list };
    });
  return { stale, diagnostics };
}

const STATES = {
  add: "not stamped",
  update: "out of date",
  remove: "no longer wanted",
  trim: "overriding more than stamps; writing it again will deploy the edits that it held back, such as a new image",
};

export function describeChanges({ changes }: StaleWorkload): string {
  return changes.map(({ subject, action }) => `${subject} is ${STATES[action]}`).join(", ");
}

/** Stale workloads as findings with a place, for the formats that annotate files. */
export function staleFindings({ stale }: CheckReport): Diagnostic[] {
  return stale.map((workload) => ({
    severity: "error",
    code: "stale-stamp",
    message: `${fullName(workload)}: ${describeChanges(workload)}`,
    hint: "run rollstamp stamp --write",
    file: workload.file,
    line: workload.line,
    column: 1,
  }));
}
