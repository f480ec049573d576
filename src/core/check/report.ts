import { type Coverage, coverageOf } from "../coverage/report.js";
import { rotationWarnings } from "../coverage/rotation.js";
import type { Diagnostic } from "../diagnostic.js";
import { type Located, located } from "../located.js";
import { fullName } from "../names.js";
import type { StampedGraph } from "../pipeline.js";
import { valueAt } from "../value.js";

export interface StaleWorkload extends Located {
  /** `subject` is a source, such as `configmap/app`, or another thing that `stamp` writes. */
  readonly changes: readonly { readonly subject: string; readonly action: "add" | "update" | "remove" | "trim" }[];
}

export interface CheckReport extends Coverage {
  readonly stale: readonly StaleWorkload[];
}

export function checkReport(graph: StampedGraph): CheckReport {
  const { stampings } = graph;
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
  return { stale, ...coverageOf(graph, [...graph.diagnostics, ...rotationWarnings(graph)]) };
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
