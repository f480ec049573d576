import { Failure } from "../../core/diagnostic.js";
import type { HelmChart } from "../config.js";
import { type Finished, run } from "../../system/process.js";

function outputOf(program: string, subject: string, { outcome, stdout, complaint }: Finished): Buffer {
  if (outcome === "ok") return stdout;
  throw new Failure(
    "render-failed",
    outcome === "missing"
      ? { message: `${subject} cannot be rendered: ${program} is not on PATH`, hint: "install it" }
      : { message: `${program} failed on ${subject}: ${complaint}`, hint: "fix that and run again" },
  );
}

/** `label` is what messages call the folder. */
export async function buildKustomization(
  folder: string,
  args: readonly string[],
  cwd: string,
  label = folder,
): Promise<Buffer> {
  const rest = [...args, "--", folder];
  const direct = await run("kustomize", ["build", ...rest], cwd);
  if (direct.outcome !== "missing") return outputOf("kustomize", label, direct);
  const builtIn = await run("kubectl", ["kustomize", ...rest], cwd);
  return outputOf(builtIn.outcome === "missing" ? "kustomize (or kubectl)" : "kubectl kustomize", label, builtIn);
}

export interface HelmRun {
  readonly chart: HelmChart;
  readonly release: string;
  readonly namespace: string | undefined;
  readonly args: readonly string[];
  readonly cwd: string;
  /** The chart is a scratch copy, so missing dependencies may be fetched into it. */
  readonly mayBuildDependencies: boolean;
}

export async function renderChart({
  chart,
  release,
  namespace,
  args,
  cwd,
  mayBuildDependencies,
}: HelmRun): Promise<Buffer> {
  const flags = [
    ...(chart.values ?? []).map((file) => `--values=${file}`),
    ...Object.entries({ namespace, repo: chart.repo, version: chart.version }).flatMap(([flag, value]) =>
      value ? `--${flag}=${value}` : [],
    ),
  ];
  const template = (): Promise<Finished> =>
    run("helm", ["template", ...flags, ...args, "--", release, chart.chart], cwd);
  const first = await template();
  if (!mayBuildDependencies || !first.complaint.includes("missing in charts/"))
    return outputOf("helm", chart.chart, first);
  outputOf("helm", chart.chart, await run("helm", ["dependency", "build", "--", chart.chart], cwd));
  return outputOf("helm", chart.chart, await template());
}
