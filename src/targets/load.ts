// Reads or renders one target.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Failure } from "../core/diagnostic.js";
import { streamName } from "../core/input.js";
import { decode } from "../system/encoding.js";
import { type Loaded, readBytes, readStandardInput } from "../system/files.js";
import type { Request, TargetSpec } from "./select.js";

export interface Loading extends Pick<Request, "cwd" | "tracked" | "allowEmpty"> {
  /** The files are those of another revision, where a target may not exist yet. */
  readonly atBase?: "revision" | "path";
}

export interface PatchFile {
  readonly name: string;
  readonly path: string;
  /** Absent if the file does not exist. */
  readonly loaded: Loaded | undefined;
}

export interface LoadedTarget {
  readonly spec: TargetSpec;
  /** For a target with a patch file, its manifests without that patch. */
  readonly inputs: readonly Loaded[];
  readonly patch?: PatchFile;
  /** The overlay has a patch file that it does not itself apply. */
  readonly patchUnused?: boolean;
}

export function isRendered({ kustomize, helm }: TargetSpec): boolean {
  return kustomize !== undefined || helm !== undefined;
}

function refuseEmpty(input: Loaded, { allowEmpty, atBase }: Loading): Loaded {
  if (allowEmpty || atBase || /[^\s\ufeff]/.test(input.text)) return input;
  throw new Failure("no-input", {
    message: "the input is empty, and empty output can make a deploy delete everything",
    hint: "see whether the step before failed, or pass --allow-empty",
    place: { input, offset: 0 },
  });
}

export async function loadTarget(spec: TargetSpec, loading: Loading): Promise<LoadedTarget> {
  if (isRendered(spec)) return loadRendered(spec, loading);
  const { paths = [], root } = spec;
  const stream = paths.includes("-") ? [refuseEmpty(readStandardInput(), loading)] : [];
  const named = paths.filter((path) => path !== "-");
  if (named.length === 0) return { spec, inputs: stream };
  const { readPaths } = await import("./render/files.js");
  const files = await readPaths(named, {
    root,
    cwd: loading.cwd,
    tracked: loading.tracked,
    lenient: Boolean(loading.atBase),
  });
  return { spec, inputs: [...files, ...stream] };
}

async function loadRendered(spec: TargetSpec, loading: Loading): Promise<LoadedTarget> {
  const { name, root, kustomize = "", helm, args = [], settings } = spec;
  const { buildKustomization, renderChart } = await import("./render/programs.js");
  const patch = spec.patch === undefined ? undefined : await readPatchFile(resolve(root, spec.patch), loading.cwd);
  let output: Buffer;
  let patchUnused = false;
  if (helm) {
    const release = helm.release ?? name ?? "release";
    const mayBuildDependencies = loading.atBase === "revision";
    output = await renderChart({
      chart: helm,
      release,
      namespace: settings.namespace,
      args,
      cwd: root,
      mayBuildDependencies,
    });
  } else if (patch) {
    const { buildUnpatched } = await import("./commit/unpatched.js");
    const built = await buildUnpatched(kustomize, patch.path, args, root);
    [output, patchUnused] = [built.output, !built.applied];
  } else output = await buildKustomization(kustomize, args, root);
  const input = refuseEmpty({ name: streamName(name ?? kustomize), ...decode(output) }, loading);
  return { spec, inputs: [input], patch, patchUnused };
}

async function readPatchFile(path: string, cwd: string): Promise<PatchFile> {
  const { displayName } = await import("./render/files.js");
  const name = displayName(path, cwd);
  return { name, path, loaded: existsSync(path) ? { name, ...decode(readBytes(path, name)) } : undefined };
}
