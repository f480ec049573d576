import { byBytes, uniqueBy } from "../collections.js";
import { type Coverage, coverageOf } from "../coverage/report.js";
import type { GraphNode } from "../graph/graph.js";
import type { Use } from "../graph/uses.js";
import { type Located, located } from "../located.js";
import { idKey, idOf, matchesPattern, type ObjectId } from "../names.js";
import type { Source } from "../objects/source.js";
import { type PinReport, pinReport } from "../pin/reports.js";
import type { InputGraph } from "../pipeline.js";
import { readIds, usageOf } from "./unused.js";

export interface GraphUse extends PinReport {
  readonly source: ObjectId;
  readonly found: boolean;
  /** `null` is the whole source. */
  readonly keys: readonly string[] | null;
  /** `holder` is the container, volume or annotation that the reference stands in. */
  readonly references: readonly { readonly via: string; readonly holder: string; readonly optional: boolean }[];
  readonly producer?: ObjectId;
  /** Why it has no bearing on the stamps. */
  readonly leftOut?: string;
}

export type GraphObject = Located;

export interface GraphWorkload extends GraphObject {
  readonly uses: readonly GraphUse[];
  /** Why it is not stamped. */
  readonly reason?: string;
}

export interface GraphReport extends Coverage {
  readonly workloads: readonly GraphWorkload[];
  /** The workloads that are not stamped. */
  readonly leftOut: readonly GraphWorkload[];
  /** The sources that no workload or other object refers to. */
  readonly unused: readonly GraphObject[];
  /** With a `source`: its matches that no pod reads, but that another object refers to, such as an Ingress. */
  readonly usedByOthers?: readonly GraphObject[];
}

function keysOf({ selection, state, source, view }: Use): string[] | null {
  if (selection.allText) return null;
  const known = state === "seen" && source && !source.content()?.indivisible;
  return [...new Set(known ? view.keys() : selection.keys.map(({ key }) => key))].sort(byBytes);
}

function describeUse(use: Use): GraphUse {
  const references = use.references.map(({ via, holder, optional }) => ({ via, holder, optional }));
  return {
    source: idOf(use.id),
    found: use.source !== undefined,
    keys: keysOf(use),
    references: uniqueBy(references, ({ via, holder }) => `${via} ${holder}`),
    ...(use.source?.producer && { producer: idOf(use.source.producer) }),
    ...(use.reason && { leftOut: use.reason }),
    ...pinReport(use),
  };
}

/** With `source`, a `KIND/GLOB` pattern, only what concerns the sources that it matches. */
export function graphReport(graph: InputGraph, source?: string, usage = usageOf([graph])): GraphReport {
  const asked = (id: ObjectId): boolean => source === undefined || matchesPattern(source, id);
  const describe = ({ workload, uses, leftOut }: GraphNode): GraphWorkload => ({
    ...located(workload),
    ...(leftOut && { reason: leftOut.reason }),
    uses: uses.filter(({ id }) => asked(id)).map(describeUse),
  });
  const all = graph.nodes.map(describe).filter(({ uses }) => source === undefined || uses.length > 0);
  const { unused, readElsewhere } = usage;
  const read = new Set(source === undefined ? [] : readIds(graph).map(idKey));
  const isUsedByOthers = (each: Source): boolean =>
    asked(each.id) && !unused.has(each) && !read.has(idKey(each.id)) && !readElsewhere.has(each);
  return {
    workloads: all.filter(({ reason }) => !reason),
    leftOut: all.filter(({ reason }) => reason),
    unused: graph.sources.filter((each) => unused.has(each) && asked(each.id)).map(located),
    ...(source !== undefined && { usedByOthers: graph.sources.filter(isUsedByOthers).map(located) }),
    ...coverageOf(graph),
  };
}
