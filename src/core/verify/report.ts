import { type Diagnostic, distinct } from "../diagnostic.js";
import { WAVE_HASH } from "../compat/wave.js";
import { type Finding, finding, forbidden } from "./finding.js";
import { type Answer, isFound } from "../objects/live.js";
import { stalePods } from "./pods.js";
import { producerOf, sourceFindings, type SourceReader, writtenAfterStart } from "./sources.js";
import type { Expectation } from "./expectations.js";
import { idOf, type ObjectId } from "../names.js";
import type { Workload } from "../objects/workload.js";
import { waveHash } from "../compat/wave-hash.js";
import type { Fields } from "../value.js";

export interface VerifiedWorkload extends ObjectId {
  /** None means that it is in step. */
  readonly findings: readonly Finding[];
}

export interface VerifyReport {
  readonly workloads: readonly VerifiedWorkload[];
  readonly diagnostics: readonly Diagnostic[];
}

/** What has been read from the cluster. */
export interface Snapshot extends SourceReader {
  readonly podsOf: (runner: Workload) => Answer<readonly Fields[]>;
}

function podFindings({ holder, runner }: NonNullable<Expectation["live"]>, pods: Answer<readonly Fields[]>): Finding[] {
  if (!isFound(pods)) return [forbidden(`list the pods of ${runner.id.namespace} and their owners`)];
  // A CronJob's earlier runs are meant to keep their stamps.
  if (runner.row.offByDefault) return [];
  if (pods.length > 0 || runner.row.podsThrough !== undefined) return stalePods(holder, runner, pods);
  const message = `its pods cannot be checked, as a ${runner.id.kind} does not own them itself`;
  return [finding("unverifiable", { message, remedy: "verify --cluster checks the workloads that it creates" })];
}

function waveFindings({ wave, lookups, settings }: Expectation, snapshot: Snapshot): Finding[] {
  if (!wave) return [];
  const uses = lookups.map(({ use, wanted }) => ({ ...use, source: [snapshot.source(wanted)].find(isFound)?.source }));
  const { hash } = waveHash(wave.workload, uses, settings);
  if (wave.workload.pods.every(({ annotations }) => annotations[WAVE_HASH] === hash)) return [];
  return [
    finding("source-drift", { message: "its sources no longer give Wave's hash", remedy: "apply the manifests again" }),
  ];
}

export function verifyReport(
  expectations: readonly Expectation[],
  snapshot: Snapshot,
  earlier: readonly Diagnostic[],
): VerifyReport {
  const diagnostics = [...earlier];
  const workloads = expectations.map((subject) => {
    const { id, live, lookups, settings, findings } = subject;
    if (!live) return { ...idOf(id), findings };
    const pods = snapshot.podsOf(live.runner);
    for (const lookup of lookups) {
      const source = snapshot.source(lookup.wanted);
      const valuesUnstamped = producerOf(lookup) ?? (lookup.use.state === "unknown" && !lookup.stamp && !subject.wave);
      if (valuesUnstamped && isFound(source) && isFound(pods)) diagnostics.push(...writtenAfterStart(source, pods));
    }
    const ofSources = lookups.flatMap((lookup) => sourceFindings(lookup, snapshot, settings));
    const ofWave = ofSources.length > 0 ? [] : waveFindings(subject, snapshot);
    return { ...idOf(id), findings: [...findings, ...ofSources, ...ofWave, ...podFindings(live, pods)] };
  });
  return { workloads, diagnostics: distinct(diagnostics) };
}

export function outOfStep({ workloads }: VerifyReport): VerifiedWorkload[] {
  return workloads.filter(({ findings }) => findings.length > 0);
}
