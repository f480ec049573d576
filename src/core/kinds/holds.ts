// Settings that keep a changed template from the pods: how they are tested, and those that several kinds share.
import { type Fields, isList, listAt, type Path, textAt, type Value, valueAt } from "../value.js";
import type { Hold, HoldDeclaration } from "./declaration.js";
import { expand, parsePattern } from "./paths.js";

/** `stamps` are the annotation keys that are to restart the pods, where the caller knows them. */
export type HoldCheck = (workload: Fields, stamps?: readonly string[]) => Hold | undefined;

function applies({ is, isNot, above, lacksType }: HoldDeclaration, value: Value = null): boolean {
  if (is) return is.some((each) => each === value);
  if (isNot) return isNot.every((each) => each !== value);
  if (above !== undefined) return typeof value !== "object" && parseInt(String(value), 10) > above;
  if (lacksType !== undefined) return isList(value) && !value.some((item) => textAt(item, "type") === lacksType);
  return value !== null;
}

function patternOf({ field, annotation, label }: HoldDeclaration): Path | undefined {
  if (annotation) return ["metadata", "annotations", annotation];
  if (label) return ["metadata", "labels", label];
  return field ? parsePattern(field) : undefined;
}

function envReads(workload: Fields, stamps: readonly string[] | undefined): boolean {
  const read = listAt(workload, "spec", "template", "spec", "containers")
    .flatMap((container) => listAt(container, "env"))
    .map((variable) => textAt(variable, "valueFrom", "fieldRef", "fieldPath") ?? "")
    .flatMap((path) => /^metadata\.annotations\['(\w+\.rollstamp\/[^']+)'\]$/.exec(path)?.[1] ?? []);
  return read.length > 0 && (stamps ?? []).every((stamp) => read.includes(stamp));
}

export function holdCheck(hold: HoldDeclaration): HoldCheck {
  const { reason, remedy, unlessEnvReadsStamp } = hold;
  const pattern = patternOf(hold);
  // A hold with no condition can only be about annotations, or the kind could never be updated.
  const found = !pattern || unlessEnvReadsStamp ? { reason, remedy, onlyStamps: true } : { reason, remedy };
  return (workload, stamps) => {
    const holds = !pattern || expand(workload, pattern).some((path) => applies(hold, valueAt(workload, path)));
    return holds && !(unlessEnvReadsStamp && envReads(workload, stamps)) ? found : undefined;
  };
}

export function paused(field: string): HoldDeclaration {
  return { field, is: [true], reason: "it is paused", remedy: `resume it (${field})` };
}

export function partition(field: string): HoldDeclaration {
  return { field, above: 0, reason: "its partition holds pods back", remedy: `lower ${field} to 0` };
}

export function onDelete(field: string): HoldDeclaration {
  const remedy = "delete its pods, or use RollingUpdate";
  return { field, is: ["OnDelete"], reason: "its update strategy is OnDelete", remedy };
}

/** An annotation or label that tells the operator to leave the object alone. */
export function pausedBy(where: "annotation" | "label", key: string, value: string): HoldDeclaration {
  return { [where]: key, is: [value], reason: "its operator is told to leave it alone", remedy: `remove ${key}` };
}
