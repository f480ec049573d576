// Decides which targets a command works on.
import { dirname, resolve } from "node:path";
import { Failure } from "../core/diagnostic.js";
import { didYouMean } from "../core/near-miss.js";
import { mergeSettings, type Settings } from "../core/settings.js";
import { DiskTree, repositoryRoot } from "../system/disk-tree.js";
import { cannotRead, displayName, readBytes } from "../system/files.js";
import type { FileTree } from "../system/tree.js";
import { type Config, findConfig } from "./config.js";
import type { Target } from "./target.js";

export interface Request {
  readonly cwd: string;
  /** `-` is standard input. */
  readonly paths: readonly string[];
  readonly kustomize?: string;
  readonly configFile?: string;
  /** Targets, or discovered clusters. */
  readonly targetNames?: readonly string[];
  /** From flags, which beat the config. */
  readonly settings: Settings;
  readonly strict?: boolean;
  readonly tracked?: boolean;
  readonly allowEmpty?: boolean;
  readonly discover?: boolean;
  /** Discover when nothing else says what to read. */
  readonly discoverByDefault?: boolean;
  /** Folders that stand in for remote charts, by address. They count from `cwd`. */
  readonly charts?: Readonly<Record<string, string>>;
  readonly offline?: boolean;
  /** How many renderers run at once. */
  readonly jobs?: number;
  /** A folder out of which no link is followed. */
  readonly confineTo?: string;
  readonly onProgress?: (text: string) => void;
  /** What to read when there are no paths and no targets. */
  readonly otherwise: "stdin" | "folder" | "nothing";
}

export interface Project {
  readonly config: Config;
  /** The config's folder. */
  readonly root: string;
}

export interface Selection {
  /** From the command line or the config. */
  readonly listed: readonly Target[];
  /** Present if targets are to be discovered too. With no names, all of them are taken. */
  readonly discover?: { readonly names: readonly string[] };
}

const trees = new WeakMap<Project, FileTree>();

export function workTree({ cwd, confineTo }: Pick<Request, "cwd" | "confineTo">, project: Project): FileTree {
  const tree =
    trees.get(project) ?? new DiskTree(repositoryRoot(cwd) ?? repositoryRoot(project.root) ?? project.root, confineTo);
  trees.set(project, tree);
  return tree;
}

export async function openProject(
  { cwd, configFile, confineTo }: Pick<Request, "cwd" | "configFile" | "confineTo">,
  tree: FileTree = new DiskTree(cwd, confineTo),
): Promise<Project> {
  const path = configFile === undefined ? findConfig(cwd, tree) : resolve(cwd, configFile);
  if (path === undefined) return { config: {}, root: cwd };
  const name = configFile ?? displayName(path, cwd);
  // A pipe, as in --config <(…), is no file of any tree.
  const bytes = tree.read(path) ?? (tree.isOnDisk ? readBytes(path, name) : undefined);
  if (!bytes) throw cannotRead(name, { code: "ENOENT" });
  return { config: (await import("./read-config.js")).readConfig(bytes, name), root: dirname(path) };
}

export function namesInputs({ paths, kustomize }: Request): boolean {
  return paths.length > 0 || kustomize !== undefined;
}

export function commandLineTarget(request: Request, project: Project, tree: FileTree): Target {
  const { cwd: root, paths, kustomize: folder, otherwise } = request;
  const common = { tree, root, settings: mergeSettings(project.config, request.settings) };
  if (folder !== undefined) return { ...common, type: "kustomize", folder };
  return { ...common, type: "files", paths: paths.length > 0 ? paths : [otherwise === "stdin" ? "-" : "."] };
}

/** A glob's targets are named `NAME/FOLDER`, and `NAME` stands for all of them. */
export function isCalled({ name = "" }: Target, wanted: string): boolean {
  return name === wanted || name.startsWith(`${wanted}/`);
}

export function unknownTarget(name: string, known: readonly string[]): Failure {
  const choices =
    known.length === 0
      ? "list targets in .rollstamp.yaml, or pass --discover"
      : known.length > 20
        ? "see the names with: rollstamp targets"
        : `use ${known.join(", ")}`;
  return new Failure("usage", {
    message: `there is no target named ${name}`,
    hint: didYouMean(name, known) ?? choices,
  });
}

export async function selectTargets(request: Request, project: Project): Promise<Selection> {
  const { paths, kustomize, targetNames = [], otherwise } = request;
  const tree = workTree(request, project);
  if (
    [paths.length > 0, kustomize !== undefined, targetNames.length > 0 || request.discover].filter(Boolean).length > 1
  ) {
    throw new Failure("usage", {
      message: `paths, -k and ${request.discover ? "--discover" : "--target"} each say what to read`,
      hint: "give only one of them",
    });
  }
  if (namesInputs(request)) return { listed: [commandLineTarget(request, project, tree)] };

  const all = project.config.targets?.length
    ? (await import("./from-config.js")).configTargets(
        project,
        tree,
        request.settings,
        (name) => targetNames.length === 0 || targetNames.includes(name),
      )
    : [];
  const discovers = request.discover ?? project.config.discover ?? (request.discoverByDefault && all.length === 0);
  const names = targetNames.filter((name) => !all.some((target) => isCalled(target, name)));
  if (names[0] !== undefined && !discovers)
    throw unknownTarget(
      names[0],
      all.flatMap(({ name }) => name ?? []),
    );
  const listed =
    targetNames.length > 0 ? all.filter((target) => targetNames.some((name) => isCalled(target, name))) : all;
  if (discovers && (targetNames.length === 0 || names.length > 0)) return { listed, discover: { names } };
  if (listed.length > 0) return { listed };
  if (otherwise !== "nothing") return { listed: [commandLineTarget(request, project, tree)] };
  throw new Failure("no-input", {
    message: "there is nothing to read",
    hint: "name files or folders, pipe manifests in, pass --discover, or list targets in .rollstamp.yaml",
  });
}
