// Decides which targets a command works on.
import { dirname, resolve } from "node:path";
import { Failure } from "../core/diagnostic.js";
import { didYouMean } from "../core/near-miss.js";
import { mergeSettings, type Settings } from "../core/settings.js";
import { type Config, findConfig, type Origin } from "./config.js";

export interface Request {
  readonly cwd: string;
  /** `-` is standard input. */
  readonly paths: readonly string[];
  readonly kustomize?: string;
  readonly configFile?: string;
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

export interface TargetSpec extends Origin {
  /** Only the config's targets have one. */
  readonly name?: string;
  /** Where its relative paths start. */
  readonly root: string;
  readonly settings: Settings;
}

export interface Project {
  readonly config: Config;
  /** The config's folder. */
  readonly root: string;
}

export async function openProject({ cwd, configFile }: Pick<Request, "cwd" | "configFile">): Promise<Project> {
  const path = configFile === undefined ? findConfig(cwd) : resolve(cwd, configFile);
  if (path === undefined) return { config: {}, root: cwd };
  const [{ readConfig }, { displayName }] = await Promise.all([
    import("./read-config.js"),
    import("./render/files.js"),
  ]);
  return { config: readConfig(path, configFile ?? displayName(path, cwd)), root: dirname(path) };
}

export function namesInputs({ paths, kustomize }: Request): boolean {
  return paths.length > 0 || kustomize !== undefined;
}

export function configTargets({ config, root }: Project, flags: Settings): TargetSpec[] {
  return (config.targets ?? []).map((target) => ({
    ...target,
    root,
    settings: mergeSettings(mergeSettings(config, target), flags),
  }));
}

export function selectTargets(request: Request, project: Project): TargetSpec[] {
  const { cwd, paths, kustomize, targetNames = [], otherwise } = request;
  const settings = mergeSettings(project.config, request.settings);
  if ([paths.length > 0, kustomize !== undefined, targetNames.length > 0].filter(Boolean).length > 1) {
    throw new Failure("usage", {
      message: "paths, -k and --target each say what to read",
      hint: "give only one of them",
    });
  }
  if (namesInputs(request)) return [{ root: cwd, settings, ...(kustomize === undefined ? { paths } : { kustomize }) }];

  const targets = configTargets(project, request.settings);
  const known = targets.flatMap(({ name }) => name ?? []);
  const unknown = targetNames.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    const choices = known.length > 0 ? `use ${known.join(", ")}` : "list targets in .rollstamp.yaml";
    throw new Failure("usage", {
      message: `there is no target named ${unknown}`,
      hint: didYouMean(unknown, known) ?? choices,
    });
  }
  if (targets.length > 0)
    return targets.filter(({ name = "" }) => targetNames.length === 0 || targetNames.includes(name));
  if (otherwise !== "nothing") return [{ root: cwd, settings, paths: [otherwise === "stdin" ? "-" : "."] }];
  throw new Failure("no-input", {
    message: "there is nothing to read",
    hint: "name files or folders, pipe manifests in, or list targets in .rollstamp.yaml",
  });
}
