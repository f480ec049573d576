import { fullName } from "../core/names.js";
import type { PruneReport } from "../core/pin/prune.js";
import { lines } from "./terminal.js";

export function pruneText({ unused, spared, copies, applied }: PruneReport): string {
  const share = `${unused.length} of ${copies} ${copies === 1 ? "copy" : "copies"}`;
  const advice = unused.length > 0 ? " Run again with --apply to delete them." : "";
  return lines([
    ...unused.map((id) => `${fullName(id)}: ${applied ? "deleted" : "unused"}`),
    ...spared.map((id) => `${fullName(id)}: spared, as a deploy may be about to use it`),
    applied ? `Deleted ${share}.` : `Unused: ${share}.${advice}`,
  ]);
}
