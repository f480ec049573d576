import { Failure } from "../core/diagnostic.js";
import { splice } from "../core/edits/splice.js";
import { editsOf, type PipelineOptions } from "../core/pipeline.js";
import { type CheckReport } from "../core/check/report.js";
import type { Connection } from "../cluster/kubeconfig.js";
import { isRendered } from "../targets/load.js";
import type { Replacement } from "../system/write.js";
import { checkTarget, joinChecks } from "./check.js";
import { stampTargets, type StampedTarget, loadTargets, type DeployedTarget, type CommandOptions } from "./load.js";

export interface StampOptions extends CommandOptions {
  /** Take the sources that the input lacks from this cluster. */
  readonly live?: Connection | undefined;
}

export { type Printed, stampedStream } from "./stamp-stream.js";

export async function stampTargetsMaybeLive(
  targets: readonly DeployedTarget[],
  { live }: StampOptions,
  purpose: PipelineOptions = {},
): Promise<StampedTarget[]> {
  return live
    ? (await import("./stamp-live.js")).stampTargetsLive(targets, live, purpose)
    : stampTargets(targets, purpose);
}

export interface Written extends CheckReport {
  readonly files: readonly string[];
}

function replacementsOf({ inputs, analysis }: StampedTarget): Replacement[] {
  const edits = editsOf(analysis);
  return inputs.flatMap((input) => {
    const { name, path, text, encode } = input;
    const own = edits.get(input);
    return own && path ? { name, path, before: encode(text), after: encode(splice(text, own)) } : [];
  });
}

/** Under `strict`, a warning leaves every file as it is. */
export async function stampFiles(job: StampOptions): Promise<Written> {
  if (job.kustomize !== undefined || job.paths.includes("-")) throw nowhereToWrite();
  const targets = await stampTargetsMaybeLive(await loadTargets(job), job, { inPlace: true });
  const checks = await Promise.all(targets.map(checkTarget));
  const report = joinChecks(checks);
  if (job.strict && report.diagnostics.length > 0) return { ...report, files: [] };

  const plain = targets.filter(({ spec }) => !isRendered(spec));
  if (plain.some(({ inputs }) => inputs.some(({ path }) => path === undefined))) throw nowhereToWrite();
  const replacements = [...plain.flatMap(replacementsOf), ...checks.flatMap(({ replacement }) => replacement ?? [])];
  (await import("../system/write.js")).replaceFiles(replacements);
  return { ...report, files: [...new Set(replacements.map(({ name }) => name))] };
}

function nowhereToWrite(): Failure {
  return new Failure("usage", {
    message: "--write edits files, and a stream or a build has none",
    hint: "name files or folders, or give the target a patch file in .rollstamp.yaml",
  });
}
