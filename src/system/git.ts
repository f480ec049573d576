import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure } from "../core/diagnostic.js";
import { run } from "./process.js";

async function git(args: readonly string[], cwd: string, env?: NodeJS.ProcessEnv): Promise<string> {
  const { outcome, stdout, complaint } = await run("git", args, cwd, env);
  if (outcome === "ok") return stdout.toString();
  throw new Failure("cannot-read", {
    message: outcome === "missing" ? "git is not on PATH" : `git failed: ${complaint}`,
    hint: "this needs git, and to be run inside a repository",
  });
}

/** Under a commit hook git names the index being committed, and this reads that one. */
export async function trackedFiles(folder: string): Promise<string[]> {
  const index = process.env.GIT_INDEX_FILE;
  const env: NodeJS.ProcessEnv = { ...process.env, ...(index && { GIT_INDEX_FILE: resolve(index) }) };
  // A hook runs at the root, and in a linked work tree git would take any other folder for the root.
  if (env.GIT_DIR)
    Object.assign(env, { GIT_DIR: resolve(env.GIT_DIR), GIT_WORK_TREE: resolve(env.GIT_WORK_TREE ?? ".") });
  return (await git(["ls-files", "-z"], folder, env)).split("\0").filter(Boolean);
}

export async function commitOf(revision: string, cwd: string): Promise<string | undefined> {
  const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`];
  const { outcome, stdout } = await run("git", args, cwd);
  return outcome === "ok" ? stdout.toString().trim() : undefined;
}

export async function repositoryRoot(cwd: string): Promise<string> {
  return resolve(cwd, (await git(["rev-parse", "--show-cdup"], cwd)).trim());
}

export async function unknownRevision(revision: string, cwd: string): Promise<Failure> {
  const { outcome, stdout } = await run("git", ["rev-parse", "--is-shallow-repository"], cwd);
  const message = `--base ${revision} is neither a path nor a revision of this clone`;
  if (outcome !== "ok")
    return new Failure("no-base", { message, hint: "name a file or folder, or run inside a git repository" });
  if (stdout.toString().trim() !== "true")
    return new Failure("no-base", { message, hint: "check its spelling, or run: git fetch origin" });
  const branch = revision.replace(/^origin\//, "");
  const refspec = /^[\da-f]{40,}$/.test(revision)
    ? revision
    : `${branch}:refs/${revision === branch ? "heads" : "remotes"}/${revision}`;
  const fetch = /^\w[\w./-]*$/.test(revision) ? `git fetch --depth=1 origin ${refspec}` : "git fetch --unshallow";
  return new Failure("no-base", {
    message: `${message}, which is shallow`,
    hint: `run: ${fetch} (in GitHub Actions, give actions/checkout fetch-depth: 0)`,
  });
}

/** Writes a commit's files under `scratch`, through an index of its own. `git archive` would obey export-ignore. */
export async function checkOut(commit: string, repository: string, scratch: string): Promise<string> {
  const tree = join(scratch, "tree");
  mkdirSync(tree);
  const env = { ...process.env, GIT_INDEX_FILE: join(scratch, "index") };
  const plain = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"];
  await git([...plain, "read-tree", commit], repository, env);
  await git([...plain, "checkout-index", "--all", `--prefix=${tree}/`], repository, env);
  // Marks the root, where the search for the config and for .gitignore files stops.
  mkdirSync(join(tree, ".git"));
  return tree;
}
