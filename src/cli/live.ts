// The reports of the commands that talk to a cluster, in the format that was asked for.
import { stampTargets, loadTargets, type CommandOptions } from "../commands/load.js";
import { migrate as runMigrate } from "../commands/migrate.js";
import { rollout as runRollout, type RolloutOptions } from "../commands/rollout.js";
import { type Verification, verifyCluster, verifyManifests } from "../commands/verify.js";
import { Failure } from "../core/diagnostic.js";
import { fullName } from "../core/names.js";
import { outOfStep } from "../core/verify/report.js";
import { mergeSettings } from "../core/settings.js";
import * as formats from "../formats/live.js";
import { namesInputs } from "../targets/select.js";
import type { Flags } from "./flags.js";
import type { Outcome, Progress } from "./outcome.js";
import { present } from "./present.js";

const MINUTE = 60_000;

export async function verify(job: CommandOptions, flags: Flags, progress: Progress): Promise<Outcome> {
  if (flags.cluster && (namesInputs(job) || job.targetNames)) {
    throw new Failure("usage", { message: "--cluster takes no manifests", hint: "leave out one or the other" });
  }
  const onProgress: Verification["onProgress"] = (report) =>
    progress.status(
      `${formats.verifyHeadline(report)}; waiting for ${outOfStep(report).slice(0, 3).map(fullName).join(", ")}`,
    );
  const options = { ...flags, onProgress };
  const report = flags.cluster
    ? await verifyCluster(mergeSettings(job.project.config, job.settings), options)
    : await verifyManifests(
        stampTargets(await loadTargets(job)).map(({ analysis }) => analysis),
        options,
      );
  const summary = {
    workloads: outOfStep(report),
    findings: formats.verifyFindings(report),
    markdown: formats.verifyMarkdown(report),
  };
  return present(
    { report, summary, failed: summary.workloads.length > 0, text: () => formats.verifyText(report) },
    flags.format,
  );
}

export async function rollout(job: CommandOptions, flags: Flags, progress: Progress): Promise<Outcome> {
  const { canaryWatchTime = 5 * MINUTE, updateWatchTime = 30 * MINUTE, format = "text" } = flags;
  const onStep: RolloutOptions["onStep"] = (id, step, waiting) =>
    waiting
      ? progress.status(formats.stepText(id, step))
      : progress.line(formats.stepText(id, step), format === "text");
  const report = await runRollout(job, { ...flags, canaryWatchTime, updateWatchTime, onStep });
  const findings = report.dryRun ? [] : formats.rolloutFindings(report);
  const rolled = report.rollouts.filter(({ steps, state }) => steps.length > 1 || state !== "Done");
  const summary = { workloads: rolled, findings, markdown: formats.rolloutMarkdown(report) };
  const notes = findings.map(({ message, hint }) => `${message}; ${hint}`);
  return { ...present({ report, summary, failed: findings.length > 0, text: () => "" }, format), notes };
}

export async function migrate(job: CommandOptions, flags: Flags): Promise<Outcome> {
  const report = await runMigrate(mergeSettings(job.project.config, job.settings), flags);
  return present({ report, text: () => formats.migrateText(report) }, flags.format);
}
