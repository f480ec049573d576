// Stamps in a file of transformers beside a target's own kustomization. Transformers run after the kustomization's
// patches and prefixes, so they see the final names and nothing overrides them.
import { basename, dirname, join, resolve } from "node:path";
import { unlessFailure } from "../../core/diagnostic.js";
import { parse } from "../../core/documents/parse.js";
import { split } from "../../core/documents/split.js";
import { editDocument } from "../../core/edits/edit.js";
import { patchNaming, patchTarget } from "../../core/edits/patches.js";
import { printYaml } from "../../core/edits/print.js";
import { splice } from "../../core/edits/splice.js";
import { groupOf } from "../../core/objects/manifest.js";
import { type Fields, listAt, type Value } from "../../core/value.js";
import { kustomizationIn } from "../render/kustomize-files.js";
import type { Target } from "../target.js";
import { HEADER } from "./patch-file.js";
import type { Draft, StampPlace, WorkloadPatch } from "./place.js";

const FILE = "rollstamp-stamps.yaml";

function editTransformers(draft: Draft, path: string, edit: (list: readonly Value[]) => readonly Value[]): boolean {
  const text = draft.text(path) ?? "";
  const edits = unlessFailure(() => {
    const [document] = split({ name: path, text });
    const list = document ? edit(listAt(parse(document).value, "transformers")) : [];
    return document && editDocument(document, [{ path: ["transformers"], value: list.length > 0 ? list : undefined }]);
  });
  if (edits) draft.write(path, splice(text, edits));
  return edits !== undefined;
}

/** With a selector, a patch for a workload that has gone fails no build. */
function transformerOf({ idBeforeSteps: id, apiVersion, patch }: WorkloadPatch, index: number): Fields {
  const group = groupOf(apiVersion);
  return {
    apiVersion: "builtin",
    kind: "PatchTransformer",
    metadata: {
      name:
        `rollstamp-${id.kind}-${id.namespace}-${id.name}`.toLowerCase().replace(/[^a-z\d.]+/g, "-") +
        (index > 0 ? `-${index}` : ""),
    },
    target: { ...(group && { group }), ...patchTarget(id) },
    patch: printYaml({ ...patchNaming(apiVersion, { ...id, namespace: "" }), ...patch }),
  };
}

function overlayOf(target: Target): string | undefined {
  return target.type === "kustomize" ? resolve(target.root, target.folder) : undefined;
}

/** Removes the stamps of one target. Only the caller knows whether another target reads them. */
export function clearOverlay(draft: Draft, file: string): void {
  if (basename(file) !== FILE || !draft.text(file)?.includes(HEADER.trim())) return;
  const kustomization = kustomizationIn(draft, dirname(file));
  if (
    kustomization &&
    editTransformers(draft, kustomization, (list) => list.filter((entry) => entry !== FILE && entry !== `./${FILE}`))
  )
    draft.write(file, undefined);
}

export const overlayPlace: StampPlace = {
  clear: () => undefined,
  write({ target, workloads, draft, readersOf }) {
    const folder = overlayOf(target);
    const kustomization = folder && kustomizationIn(draft, folder);
    if (!folder || !kustomization || draft.kindOf(join(folder, FILE))) return Promise.resolve([]);
    const others = readersOf(kustomization).filter((reader) => reader !== target);
    if (others.length > 0 || !editTransformers(draft, kustomization, (list) => [...list, FILE]))
      return Promise.resolve([]);
    const seen = new Map<string, number>();
    const documents = workloads.map((workload) => {
      const name = JSON.stringify(transformerOf(workload, 0).metadata);
      seen.set(name, (seen.get(name) ?? -1) + 1);
      return printYaml(transformerOf(workload, seen.get(name) ?? 0));
    });
    draft.write(join(folder, FILE), HEADER + documents.join("---\n"));
    return Promise.resolve(workloads);
  },
};
