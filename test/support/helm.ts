import { cpSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { DIST, folder, ok, ROOT, run, shell, tool, withPath } from "./run.js";

/** The environment of one Helm version, in which `--post-renderer rollstamp` works. */
export async function helmEnvironment(version) {
  const bin = dirname(tool("helm", version === 3 ? "helm3" : "main"));
  const env = { ...(version === 3 && withPath(bin)), HELM_DATA_HOME: folder() };
  if (version === 4) {
    const installed = folder();
    cpSync(join(ROOT, "hosts/helm"), join(installed, "hosts/helm"), { recursive: true });
    symlinkSync(DIST, join(installed, "dist"));
    await ok(run("helm", ["plugin", "install", join(installed, "hosts/helm")], { env }));
  }
  return env;
}

/** Installs or upgrades a release whose one template is `input`, through rollstamp. */
export async function helmUpgrade(space, input, version = 4) {
  const cwd = folder({ "Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0", "templates/all.yaml": input });
  const env = { ...space.env, ...(await helmEnvironment(version)) };
  await ok(shell("helm upgrade --install app . --post-renderer rollstamp", { cwd, env }));
}
