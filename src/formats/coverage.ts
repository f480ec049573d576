import type { Coverage } from "../core/coverage/report.js";
import { counted } from "./terminal.js";

/** The last line of a report, in every format. It holds no text from a manifest. */
export function coverageLine({ examined, unexamined }: Pick<Coverage, "examined" | "unexamined">): string {
  const { workloads, targets, unchanged } = examined;
  const parts = [
    `Examined ${counted(workloads, "workload")} in ${counted(targets, "target")}`,
    ...(unchanged ? [`skipped ${counted(unchanged, "target")} that the change cannot affect`] : []),
    ...(unexamined.length > 0 ? [`could not examine ${counted(unexamined.length, "object")}`] : []),
  ];
  return `${parts.join("; ")}.`;
}
