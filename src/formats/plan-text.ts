import type { Located } from "../core/located.js";
import { shortName } from "../core/names.js";
import type { Cause, PlanReport, Restart } from "../core/plan/report.js";
import type { FieldDifference } from "../core/plan/template-diff.js";
import { coverageLine } from "./coverage.js";
import {
  byCluster,
  changeText,
  type ClusterPlan,
  MAY_RESTART_HEADING,
  planHeadline,
  UNSTABLE_HEADING,
} from "./plan-parts.js";
import { counted, lines } from "./terminal.js";

// A longer list of keys is shown once, however many workloads read its source.
const MOST_KEYS_REPEATED = 20;

function fieldText({ field, before, after }: FieldDifference): string {
  return before === undefined && after === undefined ? field : `${field}: ${before ?? "(none)"} → ${after ?? "(none)"}`;
}

function causeLines(cause: Cause, shown: Set<Cause>): string[] {
  const { source, template, changes = [], fields = [] } = cause;
  if (!source) return fields.map((field) => `  ${template ?? "pod template"}: ${fieldText(field)}`);
  const subject = template ? `${shortName(source)} in ${template}` : shortName(source);
  if (changes.length > MOST_KEYS_REPEATED && shown.has(cause))
    return [`  ${subject}: the same ${counted(changes.length, "key")} as above`];
  shown.add(cause);
  return changes.flatMap((change) => [
    `  ${subject}: ${change.key} ${changeText(change)}`,
    ...(change.diff ?? []).map((line) => `      ${line}`),
  ]);
}

function section(heading: string, body: readonly string[]): string[] {
  return body.length > 0 ? ["", `${heading}:`, ...body.map((line) => `  ${line}`)] : [];
}

function clusterLines({ cluster, restarts, mayRestart, created, deleted, unstable, title }: ClusterPlan): string[] {
  const shown = new Set<Cause>();
  const restartLines = (restart: Restart): string[] => {
    const held = restart.held ? ` (will not roll by itself: ${restart.held})` : "";
    return [title(restart) + held, ...restart.causes.flatMap((cause) => causeLines(cause, shown))];
  };
  const titles = (objects: readonly Located[]): string[] => objects.map(title);
  return [
    ...(cluster === undefined ? [] : ["", `== Cluster ${cluster} ==`]),
    ...restarts.flatMap((restart) => ["", ...restartLines(restart)]),
    ...section(
      MAY_RESTART_HEADING,
      mayRestart.map((object) => `${title(object)}: ${object.reason}`),
    ),
    ...section("Created", titles(created)),
    ...section("Deleted", titles(deleted)),
    ...section(UNSTABLE_HEADING, unstable.flatMap(restartLines)),
  ];
}

export function planText(report: PlanReport): string {
  const body = byCluster(report).flatMap(clusterLines);
  return lines([`${planHeadline(report)}.`, ...body, ...(body.length > 0 ? [""] : []), coverageLine(report)]);
}
