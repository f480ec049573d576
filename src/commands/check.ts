// What is stale, and the file edits that would mend it. `check` reports the first, and `stamp --write` makes the second.
import { type CheckReport, checkReport } from "../core/check/report.js";
import { matchesNothing } from "../core/coverage/matches-nothing.js";
import { joinCoverage } from "../core/coverage/report.js";
import { distinct } from "../core/diagnostic.js";
import { splice } from "../core/edits/splice.js";
import { editsOf, type PipelineOptions } from "../core/pipeline.js";
import type { Replacement } from "../system/write.js";
import { allInOrder, graphOf, loadTarget, type TargetGroup } from "../targets/load.js";
import { selectTargets } from "../targets/select.js";
import type { Checked, Stamper } from "./checked.js";
import { type CommandOptions, isPartial, type StampedGroup, stampGroup } from "./load.js";

function editedFiles({ inputs, analysis }: StampedGroup): Replacement[] {
  const edits = editsOf(analysis);
  return inputs.flatMap((input) => {
    const { name, path, text, encode } = input;
    const own = edits.get(input);
    return own && path ? { name, path, before: encode(text), after: encode(splice(text, own)) } : [];
  });
}

/** A stamp that differs between two renders could never be up to date, so none is committed. */
async function unstableIn(group: TargetGroup, options: CommandOptions): Promise<PipelineOptions["unstable"]> {
  const [target] = group.targets;
  if (!target || !(target.patch ?? (target.type === "files" && target.with?.some(({ type }) => type !== "files"))))
    return undefined;
  const { unstableUses } = await import("../core/graph/changes.js");
  return unstableUses(graphOf(group), graphOf(await loadTarget(target, options)));
}

async function checkListed(given: TargetGroup, options: CommandOptions, stamp: Stamper): Promise<Checked> {
  const group = await stamp(given, { inPlace: true, unstable: await unstableIn(given, options) });
  const {
    analysis,
    patch,
    targets: [target],
  } = group;
  const report = { ...checkReport(analysis), analyses: [analysis] };
  if (target?.type === "files") return { ...report, replacements: () => editedFiles(group) };
  // A rendered target of the config with no patch file is stamped at deploy, so it cannot be stale.
  if (!patch) return { ...report, stale: target?.name === undefined ? report.stale : [], replacements: () => [] };
  const { updatePatchFile } = await import("../targets/commit/patch-update.js");
  const { stale, replacements, diagnostics } = await updatePatchFile(group, analysis, report.stale, options);
  return { ...report, stale, diagnostics: [...report.diagnostics, ...diagnostics], replacements: () => replacements };
}

export async function checkAll(options: CommandOptions, stamp: Stamper): Promise<Checked[]> {
  const { listed, discover } = await selectTargets(options, options.project);
  const groups = await allInOrder(listed.map((target) => loadTarget(target, options)));
  const checkGroups = (all: readonly TargetGroup[]): Promise<Checked[]> =>
    allInOrder(all.map((group) => checkListed(group, options, stamp)));
  if (!discover) return checkGroups(groups);
  return (await import("./check-discovered.js")).checkWithDiscovered({
    options,
    names: discover.names,
    groups,
    checkGroups,
    stamp,
  });
}

export function joinChecks(checks: readonly Checked[], partial: boolean): CheckReport {
  const coverage = joinCoverage(checks);
  const idle = matchesNothing(
    checks.flatMap(({ analyses }) => analyses),
    { partial: partial || checks.some((each) => each.isPartial) },
  );
  return {
    stale: checks.flatMap(({ stale }) => stale),
    ...coverage,
    diagnostics: distinct([...coverage.diagnostics, ...idle]),
  };
}

export async function check(options: CommandOptions): Promise<CheckReport> {
  return joinChecks(
    await checkAll(options, (group, pipeline) => Promise.resolve(stampGroup(group, pipeline))),
    isPartial(options),
  );
}
