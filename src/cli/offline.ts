// The reports of the commands that need no cluster, in the format that was asked for.
import type { CommandOptions } from "../commands/load.js";
import type { Written } from "../commands/stamp.js";
import { staleFindings } from "../core/check/report.js";
import { checkMarkdown, planMarkdown } from "../formats/markdown.js";
import { mermaid } from "../formats/mermaid.js";
import { counted, shellWord } from "../formats/terminal.js";
import { checkText, graphText, planText, readersText, unusedText } from "../formats/text.js";
import type { Flags } from "./flags.js";
import type { Outcome } from "./outcome.js";
import { present } from "./present.js";

export function written(report: Written, job: CommandOptions, format: string): Outcome {
  const { files, stale } = report;
  const done = files.length > 0;
  const summary = { workloads: done ? stale : [], findings: [], markdown: checkMarkdown(report, done) };
  const notes = [
    ...files.map((file) => `stamped ${file}`),
    ...(done && job.tracked ? [`Now run: git add -- ${files.map(shellWord).join(" ")}`] : []),
  ];
  return { ...present({ report, summary, text: () => "" }, format), notes };
}

export async function check(job: CommandOptions, { format = "text" }: Flags): Promise<Outcome> {
  const report = await (await import("../commands/check.js")).check(job);
  const { stale } = report;
  const summary = { workloads: stale, findings: staleFindings(report), markdown: checkMarkdown(report) };
  const failed = stale.length > 0;
  const notes =
    failed && format === "text"
      ? [`${counted(stale.length, "workload")} to stamp: run rollstamp stamp --write on the same input`]
      : [];
  return { ...present({ report, summary, failed, text: () => checkText(report) }, format), notes };
}

export async function graph(job: CommandOptions, { format, source, unused }: Flags): Promise<Outcome> {
  const whole = await (await import("../commands/graph.js")).graph(job, source);
  const report = unused ? { ...whole, workloads: [], leftOut: [] } : whole;
  const print = format === "mermaid" ? mermaid : unused ? unusedText : source ? readersText : graphText;
  const isEmpty = report.workloads.length + report.leftOut.length + report.unused.length === 0;
  const notes = source && !unused && isEmpty ? [`${source} is not in the input, and nothing references it`] : [];
  return { ...present({ report, text: () => print(report) }, format), notes };
}

export async function plan(job: CommandOptions, { format, base = "", exitCode }: Flags): Promise<Outcome> {
  const report = await (await import("../commands/plan.js")).plan(job, base);
  const summary = { workloads: report.restarts, findings: [], markdown: planMarkdown(report) };
  return present(
    { report, summary, failed: exitCode && report.restarts.length > 0, text: () => planText(report) },
    format,
  );
}
