import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { CommandOptions } from "../../commands/load.js";
import { plan as planTargets } from "../../commands/plan.js";
import { planMarkdown } from "../../formats/markdown.js";
import { planText } from "../../formats/text.js";
import type { Command } from "../command.js";
import { flag, MANIFEST_GROUPS } from "../flags.js";
import { present } from "../present.js";

interface PlanFlags {
  readonly base: string;
  readonly exitCode?: boolean;
}

/** A pipe has no past in git, so it is read only when the base is a file or a folder. */
function withDefaultInput(options: CommandOptions, base: string): CommandOptions {
  const readsPipe = options.otherwise === "stdin" && existsSync(resolve(options.cwd, base));
  return readsPipe ? options : { ...options, discoverByDefault: true, otherwise: "folder" };
}

export const plan: Command<PlanFlags> = {
  summary: "show which workloads a change restarts, and why",
  flags: [
    flag("--base <ref|path>", "the git revision, file or folder to compare with", { required: true }),
    flag("--exit-code", "exit 1 if any workload restarts"),
  ],
  groups: MANIFEST_GROUPS,
  formats: ["text", "json", "markdown"],
  examples: [
    "rollstamp plan --base origin/main",
    "rollstamp plan --base HEAD manifests/",
    "rollstamp plan --base old.yaml new.yaml --format markdown",
  ],
  async run(options, { format, base, exitCode }) {
    const report = await planTargets(withDefaultInput(options, base), base);
    const summary = { workloads: report.restarts, findings: [], markdown: planMarkdown(report) };
    const failed = exitCode && report.restarts.length > 0;
    return present({ report, summary, failed, text: () => planText(report) }, format);
  },
};
