// The library. All but `verify` is pure: text in, values out, and a `Failure` thrown for bad input.
import type { Diagnostic } from "./core/diagnostic.js";
import { joinStreams } from "./core/edits/join.js";
import { splice } from "./core/edits/splice.js";
import { type Input, streamName } from "./core/input.js";
import { computeStamps, readGraph } from "./core/pipeline.js";
import { printedEdits } from "./core/pin/edits.js";
import { type CheckReport, checkReport, type StaleWorkload } from "./core/check/report.js";
import { type GraphReport, graphReport } from "./core/graph-report/report.js";
import type { VerifyReport } from "./core/verify/report.js";
import type { Settings } from "./core/settings.js";

export { Failure } from "./core/diagnostic.js";
export type { CheckReport, Diagnostic, GraphReport, Settings, VerifyReport };

export interface File {
  /** Its folders, joined by `/`, decide between sources of one name. */
  readonly name: string;
  readonly text: string;
}

/** YAML or JSON: one stream, or files that are applied together. */
export type Manifests = string | readonly File[];

export interface StampResult {
  /** The stamped stream. Several files are joined into one. */
  readonly text: string;
  readonly files: readonly (File & { readonly changed: boolean })[];
  /** The workloads whose stamps were added, updated or removed. */
  readonly stamped: readonly StaleWorkload[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface VerifyOptions extends Settings {
  /** A file's path, in place of `KUBECONFIG` and `~/.kube/config`. */
  readonly kubeconfig?: string;
  readonly context?: string;
  /** With no manifests, look in every namespace. */
  readonly allNamespaces?: boolean;
  /** Milliseconds for one request with its retries. */
  readonly requestTimeout?: number;
  /** Milliseconds to keep looking until all is in step. */
  readonly wait?: number;
}

function inputsOf(manifests: Manifests): Input[] {
  if (typeof manifests === "string") return [{ name: streamName("input"), text: manifests }];
  return manifests.map(({ name, text }) => ({ name, text, path: name.replaceAll("\\", "/") }));
}

/** Writes the stamps into the pod templates, and leaves every other byte as it is. */
export function stamp(manifests: Manifests, settings: Settings = {}): StampResult {
  const inputs = inputsOf(manifests);
  const analysis = computeStamps(inputs, settings, { inPlace: true });
  const edits = printedEdits(analysis);
  const files = inputs.map((input) => ({
    name: input.name,
    text: splice(input.text, edits.get(input) ?? []),
    changed: edits.has(input),
  }));
  const { stale, diagnostics } = checkReport(analysis);
  return { text: joinStreams(files.map(({ text }) => text)), files, stamped: stale, diagnostics };
}

/** Lists the workloads that `stamp` would change. */
export function check(manifests: Manifests, settings: Settings = {}): CheckReport {
  return checkReport(computeStamps(inputsOf(manifests), settings, { inPlace: true }));
}

/** Tells which workload reads which keys of which source. */
export function graph(manifests: Manifests, settings: Settings = {}): GraphReport {
  return graphReport(readGraph(inputsOf(manifests), settings, { everyKind: true }));
}

/** Compares a cluster with the manifests or, given `null`, with the stamps that it holds. Only reads. */
export async function verify(manifests: Manifests | null, options: VerifyOptions = {}): Promise<VerifyReport> {
  const { verifyCluster, verifyManifests } = await import("./commands/verify.js");
  return manifests === null
    ? verifyCluster(options, options)
    : verifyManifests([computeStamps(inputsOf(manifests), options)], options);
}
