// Which workloads restart between two states of a target or cluster. It compares content, never the stamps that are there.
import { groupBy, once } from "../collections.js";
import { isChecksum, whyChecksumsStay } from "../compat/checksums.js";
import { WAVE_HASH } from "../compat/wave.js";
import { waveHash } from "../compat/wave-hash.js";
import { type Coverage, examinedIn, notExaminedWarnings } from "../coverage/report.js";
import { withChanges } from "../field-change.js";
import { unstableKeys } from "../graph/changes.js";
import type { GraphNode } from "../graph/graph.js";
import { type Located, located } from "../located.js";
import { idKey } from "../names.js";
import { pinDifferences } from "../pin/reports.js";
import type { InputGraph } from "../pipeline.js";
import type { Settings } from "../settings.js";
import { wantsCanary } from "../stamps/canary-hold.js";
import { parseStampKey } from "../stamps/name.js";
import { takesWaveHash, unwantedHold } from "../stamps/stamping.js";
import { fieldsAt, type Value, valueAt } from "../value.js";
import { unknownsOf } from "./may-restart.js";
import { pairWithinTargets, pairWorkloads, targetOf, unpaired } from "./pairs.js";
import { type HoldsSecret, secretFinder } from "./secrets.js";
import { type Cause, type Causes, type KeyChange, sourceComparer } from "./source-causes.js";
import { differences, type FieldDifference, withoutSecrets } from "./template-diff.js";

export type { Cause, KeyChange };

export interface Restart extends Located {
  readonly causes: readonly Cause[];
  /** Why it will not roll by itself. */
  readonly held?: string;
}

export interface PlanReport extends Coverage {
  readonly restarts: readonly Restart[];
  /** What differs between two renders of the same input, and so restarts on every deploy. */
  readonly unstable: readonly Restart[];
  readonly created: readonly Located[];
  readonly deleted: readonly Located[];
}

export interface Sides {
  readonly base: InputGraph;
  readonly head: InputGraph;
  /** A second render of `head`, or of some of its targets. */
  readonly again?: InputGraph | undefined;
  /** True where no input of the target differs from the base, so that what differs in its output does so by chance. */
  readonly untouchedTargets?: ((target: string | undefined) => boolean) | undefined;
}

interface Side {
  readonly node: GraphNode;
  readonly settings: Settings;
}

/** One workload at the base, now, and in the second render. */
interface Versions {
  readonly old: Side | undefined;
  readonly now: Side;
  readonly twin: Side | undefined;
  readonly isUntouched: boolean;
}

/** Each pod template, without what rollstamp itself writes or removes. `judge` decides whether checksums go. */
function templatesOf({ node: { workload }, settings }: Side, judge: GraphNode): Map<string, Value | undefined> {
  const templates = workload.pods.map(({ name, paths: { template, spec, annotations } }) => {
    const uses = judge.uses.filter(({ pod }) => pod.name === name);
    const dropsChecksums = settings.dropChecksums && !judge.leftOut && !whyChecksumsStay(uses);
    const ours = Object.keys(fieldsAt(workload.value, ...annotations)).filter(
      (key) => parseStampKey(key) ?? (key === WAVE_HASH || (dropsChecksums && isChecksum(key))),
    );
    const removals = ours.map((key) => ({ path: [...annotations, key], value: undefined }));
    // Where an operator builds the pod, its whole spec stands for the template. Scaling restarts nothing.
    if (!template && valueAt(workload.value, [...spec, "replicas"]) !== undefined)
      removals.push({ path: [...spec, "replicas"], value: undefined });
    const object = removals.length > 0 ? withChanges(workload.value, removals) : workload.value;
    return [name, valueAt(object, template ?? spec)] as const;
  });
  return new Map(templates);
}

function templateDifferences(
  before: Map<string, Value | undefined>,
  after: Map<string, Value | undefined>,
): FieldDifference[] {
  return [...new Set([...after.keys(), ...before.keys()])].flatMap((path) =>
    differences(before.get(path), after.get(path)),
  );
}

function waveSeesChange(before: Side, after: Side): boolean {
  const [old, now] = [before, after].map(({ node, settings }) => waveHash(node.workload, node.uses, settings).hash);
  return now !== undefined && now !== old;
}

function causesOf(
  { old, now, twin, isUntouched }: Versions,
  compareSources: ReturnType<typeof sourceComparer>,
  holdsSecret: HoldsSecret,
): Causes {
  const { node, settings } = now;
  const isStamped = !node.leftOut || node.leftOut.cause === "disabled";
  const sources = isStamped
    ? compareSources(old?.node.uses, node.leftOut ? [] : node.uses, isUntouched)
    : { real: [], unstable: [] };
  let real = old ? sources.real : [];

  const templates = templatesOf(now, node);
  const changed = old ? templateDifferences(templatesOf(old, old.node), templates) : [];
  const byChance = twin ? templateDifferences(templatesOf(twin, node), templates) : [];
  const isNew = ({ field }: FieldDifference): boolean => !byChance.some((other) => other.field === field);
  const fields = isUntouched ? [] : changed.filter(isNew);
  if (old) fields.push(...pinDifferences(old.node, node, [...real, ...sources.unstable]));
  if (old && !node.leftOut && takesWaveHash(node, settings)) {
    // Wave's hash covers keys that no pod reads, and misses some that pods do.
    const field = `metadata.annotations.${WAVE_HASH}`;
    const isUnstable = sources.unstable.length > 0 || (twin && waveSeesChange(now, twin));
    if (!waveSeesChange(old, now)) real = [];
    else if (real.length === 0) (isUnstable ? byChance : fields).push({ field });
  }
  const withFields = (causes: Cause[], list: readonly FieldDifference[]): Cause[] =>
    list.length > 0 ? [...causes, { keys: [], fields: list.map((each) => withoutSecrets(each, holdsSecret)) }] : causes;
  return {
    real: withFields(real, fields),
    unstable: withFields(sources.unstable, isUntouched ? [...byChance, ...changed.filter(isNew)] : byChance),
  };
}

/** Names workloads as one side of the plan has them. */
function locator(nodes: readonly GraphNode[]): (node: GraphNode) => Located {
  const byName = once(() => groupBy(nodes, ({ workload }) => idKey(workload.id)));
  return ({ workload }) => {
    const hasNamesake = (byName().get(idKey(workload.id))?.length ?? 0) > 1;
    return hasNamesake ? { ...located(workload), hasNamesake } : located(workload);
  };
}

function restartOf(node: GraphNode, causes: readonly Cause[], locate: (node: GraphNode) => Located): Restart[] {
  if (causes.length === 0) return [];
  const held = wantsCanary(node) ? "its canary waits for rollstamp rollout" : unwantedHold(node)?.reason;
  return [{ ...locate(node), causes, ...(held && { held }) }];
}

function inScope(graph: InputGraph | undefined): GraphNode[] {
  return graph?.nodes.filter(({ leftOut }) => leftOut?.cause !== "scope") ?? [];
}

export function planReport({ base, head, again, untouchedTargets = () => false }: Sides): PlanReport {
  const [before, after] = [inScope(base), inScope(head)];
  const [olds, twins] = [pairWorkloads(before, after), pairWithinTargets(inScope(again), after)];
  const finder = once(() => secretFinder([base, head, again].flatMap((graph) => graph?.sources ?? [])));
  const holdsSecret: HoldsSecret = (text) => finder()(text);
  const compareSources = sourceComparer({
    holdsSecret,
    unstableKeys: again ? unstableKeys(head, again) : () => [],
    isUntouched: untouchedTargets,
  });

  const compared = after.map((node) => {
    const [old, twin] = [olds.get(node), twins.get(node)];
    const versions = {
      old: old && { node: old, settings: base.settings },
      now: { node, settings: head.settings },
      twin: twin && { node: twin, settings: head.settings },
      isUntouched: old !== undefined && targetOf(old) === targetOf(node) && untouchedTargets(targetOf(node)),
    };
    return { node, causes: causesOf(versions, compareSources, holdsSecret) };
  });
  const { unexamined, unrenderedTargets } = unknownsOf(base, head, untouchedTargets);
  const listed = (nodes: readonly GraphNode[]): GraphNode[] =>
    nodes.filter((node) => !unrenderedTargets.has(targetOf(node)) && !untouchedTargets(targetOf(node)));
  const locate = locator(after);
  return {
    restarts: compared.flatMap(({ node, causes }) => restartOf(node, causes.real, locate)),
    unstable: compared.flatMap(({ node, causes }) => restartOf(node, causes.unstable, locate)),
    created: listed(after.filter((node) => !olds.has(node))).map(locate),
    deleted: listed(unpaired(before, olds)).map(locator(before)),
    examined: examinedIn(head),
    unexamined,
    diagnostics: [...head.diagnostics, ...notExaminedWarnings(unexamined)],
  };
}
