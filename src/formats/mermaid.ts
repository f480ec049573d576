import { getOrAdd } from "../core/collections.js";
import type { GraphReport } from "../core/graph-report/report.js";
import { scopeOf } from "../core/located.js";
import { coverageLine } from "./coverage.js";
import { visible } from "./terminal.js";
import { keysText } from "./text.js";
import { titleOf, titlesFor } from "./titles.js";

/** Mermaid's entity codes keep a name from closing its label or adding markup. */
function label(text: string): string {
  return `"${visible(text).replace(/[^\w ./,\xa0-\uffff-]/g, (character) => `#${character.charCodeAt(0)};`)}"`;
}

/** A dotted arrow is a use that moves no stamp. */
export function mermaid(report: GraphReport): string {
  const all = [...report.workloads, ...report.leftOut];
  const workloadTitle = titlesFor(all);
  const nodes: string[] = [];
  const sourceIds = new Map<string, string>();
  const sourceId = (title: string): string =>
    getOrAdd(sourceIds, title, () => {
      nodes.push(`s${sourceIds.size}([${label(title)}])`);
      return `s${sourceIds.size}`;
    });
  const edges = all.flatMap((workload, index) => {
    nodes.push(`w${index}[${label(workloadTitle(workload))}]`);
    return workload.uses.map((use) => {
      const arrow = use.found && !use.leftOut && !workload.reason ? "-->" : "-.->";
      return `${sourceId(titleOf({ ...use.source, ...scopeOf(workload) }))} ${arrow}|${label(keysText(use))}| w${index}`;
    });
  });
  for (const source of report.unused) sourceId(titleOf(source));
  return ["flowchart LR\n", ...[...nodes, ...edges, `%% ${coverageLine(report)}`].map((line) => `  ${line}\n`)].join(
    "",
  );
}
