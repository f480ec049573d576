import { warning } from "../core/diagnostic.js";
import { type CheckReport, checkReport } from "../core/check/report.js";
import { joinCoverage } from "../core/coverage/report.js";
import { isRendered } from "../targets/load.js";
import type { Replacement } from "../system/write.js";
import { stampTargets, type StampedTarget, loadTargets, inTarget, type CommandOptions } from "./load.js";

export interface Checked extends CheckReport {
  /** The new patch file of a rendered target, if it is out of date. */
  readonly replacement?: Replacement | undefined;
}

/** A configured Helm or Kustomize target with no patch file is stamped at deploy, so it cannot be stale. */
function isStampedAtDeploy({ spec, patch }: StampedTarget): boolean {
  return isRendered(spec) && !patch && spec.name !== undefined;
}

export async function checkTarget(target: StampedTarget): Promise<Checked> {
  const { spec, patch, patchUnused, analysis } = target;
  const report = checkReport(analysis);
  if (!patch) return { ...report, stale: isStampedAtDeploy(target) ? [] : inTarget(report.stale, spec) };
  const { stale, replacement } = (await import("./committed.js")).patchUpdate(target, report.stale);
  const unused = warning("unused-patch", {
    message: `${spec.kustomize} does not apply ${patch.name}`,
    hint: "list a PatchTransformer for it under transformers (docs/kustomize.md), unless a wrapping kustomization applies it",
  });
  return {
    ...report,
    stale: inTarget(stale, spec),
    replacement,
    diagnostics: [...report.diagnostics, ...(patchUnused ? [unused] : [])],
  };
}

export function joinChecks(checks: readonly CheckReport[]): CheckReport {
  return { stale: checks.flatMap(({ stale }) => stale), ...joinCoverage(checks) };
}

export async function check(job: CommandOptions): Promise<CheckReport> {
  return joinChecks(await Promise.all(stampTargets(await loadTargets(job), { inPlace: true }).map(checkTarget)));
}
