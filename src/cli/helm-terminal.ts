// Helm hides a post-renderer's standard error, so under Helm diagnostics go to the terminal as well.
import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";

function parentName(): string {
  if (process.platform === "linux") return readFileSync(`/proc/${process.ppid}/comm`, "utf8");
  // Loaded only here, as every run with a warning would pay for it.
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  return spawnSync("ps", ["-o", "comm=", "-p", String(process.ppid)], { encoding: "utf8" }).stdout;
}

export function isUnderHelm(): boolean {
  try {
    // Helm 3 sets no variable for a post-renderer.
    return process.env.HELM_PLUGIN_DIR !== undefined || basename(parentName()).startsWith("helm");
  } catch {
    return false;
  }
}

export function writeToTerminalUnderHelm(text: string): void {
  try {
    if (isUnderHelm()) writeFileSync(process.platform === "win32" ? "\\\\.\\CON" : "/dev/tty", text, { flag: "r+" });
  } catch {
    // There is no terminal, as in CI; --log-file is for that.
  }
}
