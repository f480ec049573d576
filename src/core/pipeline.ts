// The stages in order, for one target: inputs → documents → objects → graph → stamps → edits.
import { type Diagnostic, distinct, warning } from "./diagnostic.js";
import { inputTooLarge, MAX_INPUT_BYTES } from "./documents/limits.js";
import { editWorkloads } from "./edits/edit.js";
import type { Edit } from "./edits/splice.js";
import { buildGraph, type Graph, type GraphContext } from "./graph/graph.js";
import { readKustomizations } from "./graph/kustomizations.js";
import { setAsideUnrendered } from "./graph/unrendered.js";
import type { Input } from "./input.js";
import { shortName } from "./names.js";
import { kindTable } from "./kinds/workloads.js";
import { isEncrypted, type Objects, readObjects } from "./objects/read.js";
import { checkSettings, type Settings } from "./settings.js";
import { type Stamping, stampingOf } from "./stamps/stamping.js";

export interface PipelineOptions extends Pick<GraphContext, "fallback"> {
  /** Also show the workloads that are never stamped. */
  readonly everyKind?: boolean;
  /** The stamps are meant for the files themselves, not for a copy on its way to the cluster. */
  readonly inPlace?: boolean;
}

export interface InputGraph extends Graph {
  readonly objects: Objects;
  readonly settings: Settings;
}

export interface StampedGraph extends InputGraph {
  readonly stampings: readonly Stamping[];
}

export function readGraph(
  inputs: readonly Input[],
  settings: Settings,
  { everyKind, fallback }: PipelineOptions = {},
): InputGraph {
  checkSettings(settings);
  let size = 0;
  const tooLarge = inputs.find(({ text }) => (size += text.length) > MAX_INPUT_BYTES);
  if (tooLarge) throw inputTooLarge(tooLarge.name);

  const kinds = kindTable(settings);
  const kustomizations = readKustomizations(inputs);
  const { rendered, diagnostics } = setAsideUnrendered(inputs, kustomizations);
  const objects = readObjects(rendered, { kinds, namespace: settings.namespace ?? "", everyKind });
  const isBlankStream = inputs.length > 0 && inputs.every(({ path, text }) => path === undefined && text.trim() === "");
  if (objects.withManifests.size === 0 && diagnostics.length === 0 && !isBlankStream)
    diagnostics.push(noManifests(inputs));
  const graph = buildGraph(objects, { settings, kinds, kustomizations, fallback });
  return { ...graph, objects, settings, diagnostics: distinct([...diagnostics, ...graph.diagnostics]) };
}

function noManifests([first, second]: readonly Input[]): Diagnostic {
  return warning("no-manifests", {
    message: "the input holds no Kubernetes object",
    hint: "check the path, and that objects have apiVersion and kind",
    place: first && !second ? { input: first, offset: 0 } : undefined,
  });
}

export function computeStamps(
  inputs: readonly Input[],
  settings: Settings,
  purpose: PipelineOptions = {},
): StampedGraph {
  const graph = readGraph(inputs, settings, purpose);
  const stampings = graph.nodes.map((node) => {
    const stamping = stampingOf(node, settings);
    const { id, value, place } = node.workload;
    const inSopsFile = purpose.inPlace && place?.input.path !== undefined && graph.objects.withSops.has(place.input);
    if (stamping.changes.length === 0 || !(inSopsFile || isEncrypted(value))) return stamping;
    const message = `${shortName(id)} is not stamped, as an edit would break the SOPS MAC of its file`;
    return {
      node,
      changes: [],
      diagnostics: [warning("sops-file", { message, hint: "move it to a file of its own", place })],
    };
  });
  const diagnostics = distinct([...graph.diagnostics, ...stampings.flatMap((stamping) => stamping.diagnostics)]);
  return { ...graph, stampings, diagnostics };
}

export function editsOf({ stampings }: StampedGraph): Map<Input, Edit[]> {
  return editWorkloads(stampings.map(({ node, changes }) => ({ workload: node.workload, changes })));
}
