// Loads a command's targets and runs the core on each group of them.
import { type Diagnostic, distinct } from "../core/diagnostic.js";
import { computeStamps, type PipelineOptions, type StampedGraph } from "../core/pipeline.js";
import { allInOrder, loadTarget, pipelineOptions, type Run, type TargetGroup } from "../targets/load.js";
import { selectTargets } from "../targets/select.js";

export type CommandOptions = Run;

export interface StampedGroup extends TargetGroup {
  readonly analysis: StampedGraph;
}

/** One group for each listed target, then one for each discovered cluster. */
export async function loadTargets(options: CommandOptions): Promise<TargetGroup[]> {
  const { listed, discover } = await selectTargets(options, options.project);
  const groups = await allInOrder(listed.map((target) => loadTarget(target, options)));
  return discover ? (await import("./load-discovered.js")).withDiscovered(groups, options, discover.names) : groups;
}

export function stampGroup(group: TargetGroup, options: PipelineOptions = {}): StampedGroup {
  const { deployed, settings, diagnostics = [] } = group;
  const analysis = computeStamps(deployed, settings, { ...pipelineOptions(group), ...options });
  return { ...group, analysis: { ...analysis, diagnostics: [...diagnostics, ...analysis.diagnostics] } };
}

export function stampTargets(groups: readonly TargetGroup[], options?: PipelineOptions): StampedGroup[] {
  return groups.map((group) => stampGroup(group, options));
}

/** Whether the run leaves out some of what the config covers, so that a rule with no effect may have one elsewhere. */
export function isPartial({ project: { config }, paths, kustomize, targetNames }: CommandOptions): boolean {
  const hasTargets = Boolean(config.targets?.length) || config.discover === true;
  return Boolean(targetNames?.length) || (hasTargets && (paths.length > 0 || kustomize !== undefined));
}

export function diagnosticsOf(parts: readonly { readonly diagnostics?: readonly Diagnostic[] }[]): Diagnostic[] {
  return distinct(parts.flatMap(({ diagnostics = [] }) => diagnostics));
}
