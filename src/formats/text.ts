// Reports for people at a terminal.
import { groupBy } from "../core/collections.js";
import { fullName, idKey, shortName } from "../core/names.js";
import { type CheckReport, describeChanges } from "../core/check/report.js";
import type { GraphObject, GraphReport, GraphUse, GraphWorkload } from "../core/graph-report/report.js";
import type { Cause, PlanReport, Restart } from "../core/plan/report.js";
import type { FieldDifference } from "../core/plan/template-diff.js";
import { counted, lines } from "./terminal.js";

export function titleOf(object: Pick<GraphObject, "kind" | "namespace" | "name" | "target">): string {
  return object.target === undefined ? fullName(object) : `${fullName(object)} [${object.target}]`;
}

export function checkText({ stale }: CheckReport): string {
  return lines(
    stale.map((workload) => `${workload.file}:${workload.line}: ${titleOf(workload)}: ${describeChanges(workload)}`),
  );
}

function tree(title: string, branches: readonly string[]): string[] {
  return [title, ...branches.map((branch, index) => `${index === branches.length - 1 ? "└─" : "├─"} ${branch}`)];
}

export function keysText({ keys }: GraphUse): string {
  return keys === null ? "all keys" : keys.join(", ") || "no keys";
}

function useText(use: GraphUse): string {
  const through = use.references.map(({ via, holder }) => (holder ? `${via} ${holder}` : via)).join(", ");
  const notes = [
    ...(use.producer ? [`made by ${shortName(use.producer)}`] : []),
    ...(use.leftOut ? [`left out: ${use.leftOut}`] : use.found ? [] : ["not in the input"]),
  ];
  return [`${keysText(use)} (${through})`, ...notes].join("; ");
}

function workloadTitle(workload: GraphWorkload): string {
  const title = `${titleOf(workload)} (${workload.file}:${workload.line})`;
  return workload.reason ? `${title}, not stamped: ${workload.reason}` : title;
}

export function graphText({ workloads, leftOut }: GraphReport): string {
  const branch = (use: GraphUse, { namespace }: GraphWorkload): string =>
    `${use.source.namespace === namespace ? shortName(use.source) : fullName(use.source)}: ${useText(use)}`;
  return lines(
    [...workloads, ...leftOut].flatMap((each) =>
      tree(
        workloadTitle(each),
        each.uses.map((use) => branch(use, each)),
      ),
    ),
  );
}

/** The graph from the other end: each source with its readers. */
export function readersText({ workloads, leftOut, unused }: GraphReport): string {
  const reads = [...workloads, ...leftOut].flatMap((workload) => workload.uses.map((use) => ({ workload, use })));
  const trees = [...groupBy(reads, ({ use }) => idKey(use.source)).values()].flatMap((readers) =>
    tree(
      fullName(readers[0].use.source),
      readers.map(({ workload, use }) => `${workloadTitle(workload)}: ${useText(use)}`),
    ),
  );
  return lines([...trees, ...unused.map((source) => `${titleOf(source)}: no workload references it`)]);
}

export function unusedText({ unused }: GraphReport): string {
  return lines(unused.map((source) => `${source.file}:${source.line}: ${titleOf(source)}`));
}

function fieldText({ field, before, after }: FieldDifference): string {
  return before === undefined && after === undefined ? field : `${field}: ${before ?? "(none)"} → ${after ?? "(none)"}`;
}

function causeLines({ source, changes = [], fields = [] }: Cause): string[] {
  if (!source) return fields.map((field) => `  pod template: ${fieldText(field)}`);
  return changes.flatMap(({ key, change, diff = [] }) => [
    `  ${shortName(source)}: ${key} ${change}`,
    ...diff.map((line) => `      ${line}`),
  ]);
}

function restartLines(restart: Restart): string[] {
  const held = restart.held ? ` (will not roll by itself: ${restart.held})` : "";
  return [titleOf(restart) + held, ...restart.causes.flatMap(causeLines)];
}

export const UNSTABLE_HEADING = "Unstable: these differ on every render, whatever this change does";

export function planHeadline({ restarts: { length } }: PlanReport): string {
  return length === 0 ? "No workload restarts" : `${counted(length, "workload")} will restart`;
}

export function planText(report: PlanReport): string {
  const { restarts, unstable, created, deleted } = report;
  const section = (heading: string, body: readonly string[]): string[] =>
    body.length > 0 ? ["", `${heading}:`, ...body] : [];
  return lines([
    `${planHeadline(report)}.`,
    ...restarts.flatMap((restart) => ["", ...restartLines(restart)]),
    ...section(
      "Created",
      created.map((workload) => `  ${titleOf(workload)}`),
    ),
    ...section(
      "Deleted",
      deleted.map((workload) => `  ${titleOf(workload)}`),
    ),
    ...section(
      UNSTABLE_HEADING,
      unstable.flatMap(restartLines).map((line) => `  ${line}`),
    ),
  ]);
}
