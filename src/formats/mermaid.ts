import { getOrAdd } from "../core/collections.js";
import type { GraphReport } from "../core/graph-report/report.js";
import { visible } from "./terminal.js";
import { keysText, titleOf } from "./text.js";

/** Mermaid's entity codes keep a name from closing its label or adding markup. */
function label(text: string): string {
  return `"${visible(text).replace(/[^\w ./,\xa0-\uffff-]/g, (character) => `#${character.charCodeAt(0)};`)}"`;
}

/** A dotted arrow is a use that moves no stamp. */
export function mermaid({ workloads, leftOut, unused }: GraphReport): string {
  const nodes: string[] = [];
  const sourceIds = new Map<string, string>();
  const sourceId = (title: string): string =>
    getOrAdd(sourceIds, title, () => {
      nodes.push(`s${sourceIds.size}([${label(title)}])`);
      return `s${sourceIds.size}`;
    });
  const edges = [...workloads, ...leftOut].flatMap((workload, index) => {
    nodes.push(`w${index}[${label(titleOf(workload))}]`);
    return workload.uses.map((use) => {
      const arrow = use.found && !use.leftOut && !workload.reason ? "-->" : "-.->";
      return `${sourceId(titleOf({ ...use.source, target: workload.target }))} ${arrow}|${label(keysText(use))}| w${index}`;
    });
  });
  for (const source of unused) sourceId(titleOf(source));
  return ["flowchart LR\n", ...[...nodes, ...edges].map((line) => `  ${line}\n`)].join("");
}
