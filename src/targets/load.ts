// Reads or renders the targets that the command line or the config lists.
import { resolve } from "node:path";
import type { UnexaminedObject } from "../core/coverage/unexamined.js";
import type { Diagnostic } from "../core/diagnostic.js";
import type { Input } from "../core/input.js";
import type { ObjectId } from "../core/names.js";
import { type InputGraph, type PipelineOptions, readGraph } from "../core/pipeline.js";
import type { Settings } from "../core/settings.js";
import type { Loaded } from "../system/files.js";
import type { CommittedPatch } from "./commit/patch-file.js";
import { readFiles } from "./render/files.js";
import type { RenderOptions, RenderPool } from "./render/pool.js";
import type { Project, Request } from "./select.js";
import type { Target } from "./target.js";
import { findUnrendered } from "./unrendered/find.js";

/** Manifests whose references are resolved together: one listed target, or the discovered targets of a cluster. */
export interface TargetGroup {
  /** The targets that were rendered and are examined. */
  readonly targets: readonly Target[];
  readonly cluster?: string;
  readonly settings: Settings;
  /** For a target with a patch file, its manifests without that patch. */
  readonly inputs: readonly Loaded[];
  /** The manifests as a deploy would apply them. */
  readonly deployed: readonly Input[];
  readonly patch?: CommittedPatch;
  readonly unexamined?: readonly UnexaminedObject[];
  /** Whether a deployer among the manifests is covered by some target. */
  readonly isRendered?: (id: ObjectId) => boolean;
  readonly diagnostics?: readonly Diagnostic[];
}

export function pipelineOptions({ deployed, unexamined, isRendered }: TargetGroup): PipelineOptions {
  return { unexamined, isRendered, unrendered: findUnrendered(deployed) };
}

export function graphOf(group: TargetGroup, options: PipelineOptions = {}): InputGraph {
  return readGraph(group.deployed, group.settings, { ...pipelineOptions(group), ...options });
}

export type Run = Request & { readonly project: Project };

const pools = new WeakMap<Project, Promise<RenderPool>>();

/** One pool serves a whole run. It is loaded on first use, as a pipe needs none. */
export function poolOf(run: Run): Promise<RenderPool> {
  const absolute = (charts: Request["charts"], from: string): [string, string][] =>
    Object.entries(charts ?? {}).map(([address, folder]) => [address, resolve(from, folder)]);
  const open = async (): Promise<RenderPool> => {
    const charts = Object.fromEntries([
      ...absolute(run.project.config.charts, run.project.root),
      ...absolute(run.charts, run.cwd),
    ]);
    return new (await import("./render/pool.js")).RenderPool({ ...run, charts });
  };
  const pool = pools.get(run.project) ?? open();
  pools.set(run.project, pool);
  return pool;
}

/** Like `Promise.all`, but it lets every renderer end and clean up, and throws the first failure in the given order. */
export async function allInOrder<T>(pending: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(pending)).map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
}

async function render(target: Target, run: Run, options: RenderOptions): Promise<Loaded[]> {
  return target.type === "files"
    ? readFiles(target, { ...run, atBase: options.atBase })
    : (await poolOf(run)).render(target, options);
}

async function renderWithoutPatch(
  target: Target,
  run: Run,
  options: RenderOptions,
): Promise<{ inputs: Loaded[]; patch?: CommittedPatch }> {
  if (!target.patch) return { inputs: await render(target, run, options) };
  const patch = (await import("./commit/patch-file.js")).readPatchFile(target, target.patch, run.cwd, options.atBase);
  return { patch, inputs: await render(patch.withoutPatch, run, options) };
}

export async function loadTarget(target: Target, run: Run, options: RenderOptions = {}): Promise<TargetGroup> {
  const { name, settings } = target;
  const [own, ...beside] = await allInOrder(
    [target, ...(target.with ?? [])].map((each) => renderWithoutPatch(each, run, options)),
  );
  const { inputs: rendered = [], patch } = own ?? {};
  const ownPaths = new Set(beside.length > 0 ? rendered.flatMap(({ path }) => path ?? []) : []);
  const inputs: Loaded[] = [
    ...(name === undefined ? rendered : rendered.map((input) => ({ ...input, target: name }))),
    ...beside.flatMap((each, index) => {
      const { namespace } = target.with?.[index]?.settings ?? settings;
      return each.inputs
        .filter(({ path }) => !ownPaths.has(path ?? ""))
        .map((input) => ({ ...input, namespace, sourcesOnly: true }));
    }),
  ];
  const deployed = patch
    ? (await import("./commit/carry-over.js")).withPatches(inputs, settings, patch.patches)
    : inputs;
  const releases = new Set(run.project.config.targets?.flatMap(({ helmRelease }) => helmRelease?.name ?? []));
  const isRendered =
    releases.size > 0
      ? ({ kind, name: release }: ObjectId): boolean => kind === "HelmRelease" && releases.has(release)
      : undefined;
  return { targets: [target], settings, inputs, deployed, patch, isRendered, unexamined: target.notCheckedOut };
}
