// Tests run the CLI as a process. This bundles the current source for them, so that a stale dist/ cannot pass.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export default function bundleForTests() {
  const script = fileURLToPath(new URL("bundle.mjs", import.meta.url));
  execFileSync(process.execPath, [script, "--for-tests"], { stdio: "inherit" });
}
