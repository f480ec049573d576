// Which workloads restart between two states of one target. It compares content, never the stamps that are there.
import { getOrAdd, groupBy, once } from "../collections.js";
import type { Diagnostic } from "../diagnostic.js";
import type { GraphNode } from "../graph/graph.js";
import { withoutHashSuffix } from "../graph/renames.js";
import type { Use } from "../graph/uses.js";
import { changedKeys, NO_VIEW } from "../graph/view.js";
import { WAVE_HASH } from "../compat/wave.js";
import { idKey, idOf, type ObjectId } from "../names.js";
import type { Stored } from "../objects/source.js";
import type { InputGraph } from "../pipeline.js";
import type { Settings } from "../settings.js";
import { wantsCanary } from "../stamps/canary-hold.js";
import { withChanges } from "../field-change.js";
import { isChecksum, takesWaveHash, unwantedHold } from "../stamps/stamping.js";
import { parseStampKey } from "../stamps/name.js";
import { waveHash } from "../compat/wave-hash.js";
import { fieldsAt, type Value, valueAt } from "../value.js";
import { located } from "../check/report.js";
import type { GraphObject } from "../graph-report/report.js";
import { differences, type FieldDifference } from "./template-diff.js";
import { secretTexts, valueDiff } from "./value-diff.js";

export interface KeyChange {
  readonly key: string;
  readonly change: "added" | "removed" | "changed";
  /** For a ConfigMap only. */
  readonly diff?: readonly string[];
}

/** Either a source with its keys, or other fields of the pod template. */
export interface Cause {
  readonly source?: ObjectId;
  readonly keys: readonly string[];
  readonly changes?: readonly KeyChange[];
  readonly fields?: readonly FieldDifference[];
}

export interface Restart extends GraphObject {
  readonly causes: readonly Cause[];
  /** Why it will not roll by itself. */
  readonly held?: string;
}

export interface PlanReport {
  readonly restarts: readonly Restart[];
  /** What differs between two renders of the same input, and so restarts on every deploy. */
  readonly unstable: readonly Restart[];
  readonly created: readonly GraphObject[];
  readonly deleted: readonly GraphObject[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface Sides {
  readonly base: InputGraph;
  readonly head: InputGraph;
  /** A second render of `head`. */
  readonly again?: InputGraph | undefined;
}

type Differ = (before: Stored | undefined, after: Stored | undefined) => readonly string[];

interface Side {
  readonly node: GraphNode;
  readonly settings: Settings;
}

/** Pairs by `keyOf`, and what is left over by each looser key in turn. */
function pairUp<T>(before: readonly T[], after: readonly T[], keys: readonly ((item: T) => string)[]): Map<T, T> {
  const pairs = new Map<T, T>();
  const taken = new Set<T>();
  for (const keyOf of keys) {
    const waiting = groupBy(before.filter((item) => !taken.has(item)).reverse(), keyOf);
    for (const item of after) {
      const partner = pairs.has(item) ? undefined : waiting.get(keyOf(item))?.pop();
      if (partner === undefined) continue;
      pairs.set(item, partner);
      taken.add(partner);
    }
  }
  return pairs;
}

function unpaired<T>(before: readonly T[], pairs: ReadonlyMap<T, T>): T[] {
  const taken = new Set(pairs.values());
  return before.filter((item) => !taken.has(item));
}

function pairWorkloads(before: readonly GraphNode[], after: readonly GraphNode[]): Map<GraphNode, GraphNode> {
  const identity = ({ workload }: GraphNode): string => `${workload.row.group} ${idKey(workload.id)}`;
  // One name may stand in several folders, one for each environment.
  const within = (levels: number) => (node: GraphNode) =>
    `${identity(node)} ${
      node.workload.place?.input.path
        ?.split("/")
        .slice(-levels - 1, -1)
        .join("/") ?? ""
    }`;
  return pairUp(before, after, [within(3), within(2), within(1), identity]);
}

function sourceCauses(before: readonly Use[], after: readonly Use[], differ: Differ | undefined): Cause[] {
  const nameOf = ({ name, pod }: Use): string =>
    `${pod.paths.spec.join()} ${name.kind}/${name.namespace ?? ""}/${name.name}`;
  const pairs = pairUp(before, after, [
    (use) => `${nameOf(use)} ${use.source?.prefix ?? ""}`,
    nameOf,
    (use) => withoutHashSuffix(nameOf(use)),
  ]);
  const compared = [
    ...after.filter(({ state }) => state !== "unknown").map((now) => ({ id: now.id, old: pairs.get(now), now })),
    ...unpaired(before, pairs).map((old) => ({ id: old.id, old, now: undefined })),
  ];
  return compared.flatMap(({ id, old, now }) => {
    const [oldView, newView] = [old?.view ?? NO_VIEW, now?.view ?? NO_VIEW];
    const keys = changedKeys(oldView, newView);
    if (keys.length === 0) return [];
    const showsValues = id.kind === "ConfigMap" && !old?.source?.producer && !now?.source?.producer;
    const changes = keys.map((key): KeyChange => {
      const change = !oldView.has(key) ? "added" : newView.has(key) ? "changed" : "removed";
      return { key, change, ...(showsValues && differ && { diff: differ(oldView.get(key), newView.get(key)) }) };
    });
    return { source: idOf(id), keys, changes };
  });
}

/** Each pod template, less what rollstamp itself writes or removes. */
function templatesOf({ node: { workload, uses }, settings }: Side): (Value | undefined)[] {
  const dropsChecksums = settings.dropChecksums && uses.some(({ view }) => view.size > 0);
  return workload.row.pods.map(({ template, spec, annotations }) => {
    const ours = Object.keys(fieldsAt(workload.value, ...annotations)).filter(
      (key) => parseStampKey(key) ?? (key === WAVE_HASH || (dropsChecksums && isChecksum(key))),
    );
    const removals = ours.map((key) => ({ path: [...annotations, key], value: undefined }));
    return valueAt(removals.length > 0 ? withChanges(workload.value, removals) : workload.value, template ?? spec);
  });
}

function waveSeesChange(before: Side, after: Side): boolean {
  const [old, now] = [before, after].map(({ node, settings }) => waveHash(node.workload, node.uses, settings).hash);
  return now !== undefined && now !== old;
}

function causesOf(before: Side, after: Side, differ?: Differ): Cause[] {
  const { node, settings } = after;
  const isStamped = !node.leftOut || node.leftOut.cause === "disabled";
  let sources = isStamped ? sourceCauses(before.node.uses, node.leftOut ? [] : node.uses, differ) : [];
  const oldTemplates = templatesOf(before);
  const fields = templatesOf(after).flatMap((template, index) => differences(oldTemplates[index], template));
  if (!node.leftOut && takesWaveHash(node, settings)) {
    // Wave's hash covers keys that no pod reads, and misses some that pods do.
    if (!waveSeesChange(before, after)) sources = [];
    else if (sources.length === 0) fields.push({ field: `metadata.annotations.${WAVE_HASH}` });
  }
  return fields.length > 0 ? [...sources, { keys: [], fields }] : sources;
}

function without(causes: readonly Cause[], unstable: readonly Cause[]): Cause[] {
  const sourceOf = ({ source }: Cause): string => (source ? withoutHashSuffix(idKey(source)) : "");
  return causes.flatMap((cause) => {
    const noise = unstable.find((other) => sourceOf(other) === sourceOf(cause));
    if (!noise) return cause;
    // A key that comes or goes is the change's doing, whatever its value.
    const changes = cause.changes?.filter(({ key, change }) => change !== "changed" || !noise.keys.includes(key));
    const fields = cause.fields?.filter(({ field }) => !noise.fields?.some((other) => other.field === field));
    return changes?.length || fields?.length
      ? { ...cause, keys: changes?.map(({ key }) => key) ?? [], changes, fields }
      : [];
  });
}

function named({ workload }: GraphNode): GraphObject {
  return located(workload);
}

function restartOf(node: GraphNode, causes: readonly Cause[]): Restart[] {
  const held = wantsCanary(node) ? "its canary waits for rollstamp rollout" : unwantedHold(node)?.reason;
  return causes.length > 0 ? [{ ...named(node), causes, ...(held && { held }) }] : [];
}

export function planReport({ base, head, again }: Sides): PlanReport {
  const inScope = (side: InputGraph | undefined): GraphNode[] =>
    side?.nodes.filter(({ leftOut }) => leftOut?.cause !== "scope") ?? [];
  const [before, after] = [inScope(base), inScope(head)];
  const [olds, twins] = [pairWorkloads(before, after), pairWorkloads(inScope(again), after)];
  const secrets = once(() => secretTexts([...base.sources, ...head.sources]));
  const diffs = new Map<string, readonly string[]>();
  const differ: Differ = (old, now) =>
    getOrAdd(diffs, `${old?.digest} ${now?.digest}`, () => valueDiff(old, now, secrets()));

  const compared = after.map((node) => {
    const [old, twin] = [olds.get(node), twins.get(node)];
    const now = { node, settings: head.settings };
    const unstable = twin ? causesOf({ ...now, node: twin }, now) : [];
    return {
      node,
      unstable,
      causes: old ? without(causesOf({ node: old, settings: base.settings }, now, differ), unstable) : [],
    };
  });
  return {
    restarts: compared.flatMap(({ node, causes }) => restartOf(node, causes)),
    unstable: compared.flatMap(({ node, unstable }) => restartOf(node, unstable)),
    created: after.filter((node) => !olds.has(node)).map(named),
    deleted: unpaired(before, olds).map(named),
    diagnostics: head.diagnostics,
  };
}
