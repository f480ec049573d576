// Installs the real programs that the tests and benchmarks run, from conda-forge, once a machine.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

// Both Helms are called `helm`, and pre-commit's Python is best kept off the others' PATH.
const ENVIRONMENTS = {
  main: [
    "kubernetes-helm=4.2",
    "kustomize=5.8",
    "kubernetes-client=1.34",
    "kubernetes-server=1.34",
    "etcd",
    "act",
    "actionlint",
    "go-yq",
  ],
  gitops: ["flux=2.8", "argocd-cli=3.4", "helmfile", "redis-server"],
  helm3: ["kubernetes-helm=3.19"],
  preCommit: ["pre-commit=4"],
  shells: ["zsh", "fish"],
};

const cache = process.env.ROLLSTAMP_TOOLS ?? join(homedir(), ".cache", "rollstamp-tools");

function prefixOf(environment) {
  const digest = createHash("sha256").update(ENVIRONMENTS[environment].join()).digest("hex");
  return join(cache, `${environment}-${digest.slice(0, 8)}`);
}

export function toolFolder(environment) {
  return join(prefixOf(environment), "bin");
}

export default function installTools() {
  for (const [environment, packages] of Object.entries(ENVIRONMENTS)) {
    const prefix = prefixOf(environment);
    const marker = join(prefix, ".complete");
    if (existsSync(marker)) continue;
    const installer = ["micromamba", "mamba", "conda"].find((name) => !spawnSync(name, ["--version"]).error);
    if (!installer) throw new Error("The test tools come from conda-forge: install micromamba, mamba or conda first.");
    console.error(`Installing ${packages.join(", ")} into ${prefix}`);
    rmSync(prefix, { recursive: true, force: true });
    const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"];
    const { status } = spawnSync(installer, [...args, ...packages], { stdio: ["ignore", 2, 2] });
    if (status !== 0) throw new Error(`${installer} could not install ${packages.join(", ")}.`);
    writeFileSync(marker, "");
  }
}
