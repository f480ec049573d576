// Loads a command's targets and runs the core on each.
import { type Diagnostic, distinct } from "../core/diagnostic.js";
import { type StampedGraph, computeStamps, type PipelineOptions } from "../core/pipeline.js";
import { type LoadedTarget, type Loading, loadTarget } from "../targets/load.js";
import type { Input } from "../core/input.js";
import { type Project, type Request, selectTargets, type TargetSpec } from "../targets/select.js";

export interface CommandOptions extends Request {
  readonly project: Project;
}

export interface DeployedTarget extends LoadedTarget {
  /** The manifests as a deploy would apply them: with a committed patch, if there is one. */
  readonly deployed: readonly Input[];
}

export interface StampedTarget extends DeployedTarget {
  readonly analysis: StampedGraph;
}

export async function loadOne(spec: TargetSpec, loading: Loading): Promise<DeployedTarget> {
  const target = await loadTarget(spec, loading);
  return {
    ...target,
    deployed: target.patch ? (await import("./committed.js")).withCommittedPatch(target) : target.inputs,
  };
}

export async function loadTargets(job: CommandOptions): Promise<DeployedTarget[]> {
  const targets: DeployedTarget[] = [];
  for (const spec of selectTargets(job, job.project)) targets.push(await loadOne(spec, job));
  return targets;
}

export function stampTargets(targets: readonly DeployedTarget[], purpose: PipelineOptions = {}): StampedTarget[] {
  return targets.map((target) => ({
    ...target,
    analysis: computeStamps(target.deployed, target.spec.settings, purpose),
  }));
}

export function inTarget<T>(items: readonly T[], { name }: TargetSpec): T[] {
  return items.map((item) => (name === undefined ? item : { ...item, target: name }));
}

export function diagnosticsOf(parts: readonly { readonly diagnostics: readonly Diagnostic[] }[]): Diagnostic[] {
  return distinct(parts.flatMap(({ diagnostics }) => diagnostics));
}
