import { graph as graphTargets } from "../../commands/graph.js";
import { fullName } from "../../core/names.js";
import { mermaid } from "../../formats/mermaid.js";
import { graphText, readersText, unusedText } from "../../formats/text.js";
import type { Command } from "../command.js";
import { flag, MANIFEST_GROUPS } from "../flags.js";
import { present } from "../present.js";

interface GraphFlags {
  readonly source?: string;
  readonly unused?: boolean;
}

export const graph: Command<GraphFlags> = {
  summary: "show which workload reads which keys of which source",
  flags: [
    flag("--source <kind/name>", "who reads this source?"),
    flag("--unused", "list the sources that nothing references"),
  ],
  groups: MANIFEST_GROUPS,
  formats: ["text", "json", "mermaid"],
  examples: ["rollstamp graph manifests/", "rollstamp graph manifests/ --source configmap/app"],
  async run(options, { format, source, unused }) {
    const whole = await graphTargets(options, source);
    const report = unused ? { ...whole, workloads: [], leftOut: [] } : whole;
    const print = format === "mermaid" ? mermaid : unused ? unusedText : source ? readersText : graphText;
    const { workloads, leftOut, usedByOthers = [] } = report;
    const isEmpty = workloads.length + leftOut.length + report.unused.length + usedByOthers.length === 0;
    const notes = [
      ...(unused && report.unused.length === 0 ? ["no source is unused"] : []),
      ...(source && !unused && isEmpty ? [`${source} is not in the input, and no workload references it`] : []),
      ...usedByOthers.map(
        (each) =>
          `${each.file}:${each.line}: ${fullName(each)} is in use: no pod reads it, but another object refers to it`,
      ),
    ];
    return present({ report, notes, text: () => print(report) }, format);
  },
};
