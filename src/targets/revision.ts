// Finds the targets as they were at the base of a plan.
import { existsSync, statSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { Failure } from "../core/diagnostic.js";
import { mergeSettings } from "../core/settings.js";
import { checkOut, commitOf, repositoryRoot, unknownRevision } from "../system/git.js";
import type { Loading } from "./load.js";
import { inTemporaryFolder } from "../system/process.js";
import { configTargets, openProject, type Project, type Request, type TargetSpec } from "./select.js";

export interface Base {
  /** Today's targets that existed then, and the config's targets that have gone since. */
  readonly targets: readonly TargetSpec[];
  readonly loading: Loading;
}

interface Today {
  readonly request: Request;
  readonly project: Project;
  readonly targets: readonly TargetSpec[];
}

const KUSTOMIZATION_NAMES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

function isKustomization(folder: string): boolean {
  return KUSTOMIZATION_NAMES.some((name) => existsSync(join(folder, name)));
}

/** The same targets in another copy of the folder `from`, by that copy's own config where it has one. */
async function inCopy({ request, project, targets }: Today, from: string, to: string): Promise<TargetSpec[]> {
  const moved = (path: string): string => {
    const inside = relative(from, path);
    return inside.startsWith("..") || isAbsolute(inside) ? path : join(to, inside);
  };
  const movedIfAbsolute = (path: string): string => (isAbsolute(path) ? moved(path) : path);
  const configFile = request.configFile && moved(resolve(request.cwd, request.configFile));
  const then =
    configFile && !existsSync(configFile) ? undefined : await openProject({ cwd: moved(project.root), configFile });
  const hadConfig = then !== undefined && Object.keys(then.config).length > 0;
  const configured = hadConfig ? configTargets({ ...then, root: moved(then.root) }, request.settings) : [];

  const existed = ({ root, kustomize, helm }: TargetSpec, today: TargetSpec): boolean => {
    const [was, is] = [kustomize ?? helm?.chart, today.kustomize ?? today.helm?.chart];
    // What is no local folder today is a remote one, which needs no file at the base.
    if (was === undefined || is === undefined || !existsSync(resolve(today.root, is))) return existsSync(root);
    return kustomize === undefined ? existsSync(resolve(root, was)) : isKustomization(resolve(root, was));
  };
  const kept = targets.flatMap((today) => {
    const own = configured.find(({ name }) => name === today.name);
    if (own) return own;
    const spec: TargetSpec = {
      ...today,
      root: moved(today.root),
      paths: today.paths?.map(movedIfAbsolute),
      kustomize: today.kustomize && movedIfAbsolute(today.kustomize),
      settings: hadConfig && today.name === undefined ? mergeSettings(then.config, request.settings) : today.settings,
    };
    const hasValues =
      spec.helm?.values?.every((file) => file.includes("://") || existsSync(resolve(spec.root, file))) ?? true;
    return existed(spec, today) && hasValues ? spec : [];
  });
  const coversConfig = !request.targetNames?.length && targets.every(({ name }) => name !== undefined);
  const gone = coversConfig ? configured.filter(({ name }) => !targets.some((today) => today.name === name)) : [];
  return [...kept, ...gone];
}

async function atPath(today: Today, path: string): Promise<TargetSpec[]> {
  const {
    project,
    targets: [first],
  } = today;
  if (!first) return [];
  if (first.name === undefined) {
    const origin = first.kustomize !== undefined && isKustomization(path) ? { kustomize: path } : { paths: [path] };
    return [{ root: first.root, settings: first.settings, ...origin }];
  }
  if (statSync(path).isDirectory()) return inCopy(today, project.root, path);
  if (today.targets.length === 1)
    return [{ name: first.name, root: first.root, settings: first.settings, paths: [path] }];
  throw new Failure("usage", {
    message: "one file cannot be the base of several targets",
    hint: "pass --target, or name a checkout or a revision",
  });
}

/** A revision's files exist only while `work` runs. Neither the work tree nor the index is touched. */
export async function withBase<T>(base: string, today: Today, work: (base: Base) => Promise<T>): Promise<T> {
  const { cwd } = today.request;
  const path = resolve(cwd, base);
  const commit = await commitOf(base, cwd);
  if (existsSync(path)) {
    if (!commit) return work({ targets: await atPath(today, path), loading: { cwd, atBase: "path" } });
    throw new Failure("usage", {
      message: `--base ${base} is both a path and a revision`,
      hint: `write ./${base} or ${base}~0`,
    });
  }
  if (!commit) throw await unknownRevision(base, cwd);
  const repository = await repositoryRoot(cwd);
  const outside = today.targets
    .flatMap(({ root, paths = [], kustomize }) =>
      [...paths, ...(kustomize ? [kustomize] : [])].map((each) => ({ each, root })),
    )
    .find(({ each, root }) => each === "-" || relative(repository, resolve(root, each)).startsWith(".."));
  if (outside) {
    throw new Failure("usage", {
      message: `${outside.each === "-" ? "standard input" : outside.each} has no past in this repository`,
      hint: "name files of the repository, or give --base a file or folder",
    });
  }
  return inTemporaryFolder(async (scratch) => {
    const tree = await checkOut(commit, repository, scratch);
    const loading = { cwd: join(tree, relative(repository, cwd)), atBase: "revision" } as const;
    return work({ targets: await inCopy(today, repository, tree), loading });
  });
}
