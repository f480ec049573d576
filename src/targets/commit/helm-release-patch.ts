// The patch file of a config target with `helmRelease`: a patch of that HelmRelease which sets its post-renderers.
import { dirname } from "node:path";
import { Failure, unlessFailure } from "../../core/diagnostic.js";
import { split } from "../../core/documents/split.js";
import { inlinePatches, patchNaming } from "../../core/edits/patches.js";
import { manifestsOf } from "../../core/objects/from-document.js";
import { liveId } from "../../core/objects/live.js";
import type { Manifest } from "../../core/objects/manifest.js";
import { type Fields, listAt } from "../../core/value.js";
import { decode } from "../../system/encoding.js";
import { displayName } from "../../system/files.js";
import { type FileTree, isWithin } from "../../system/tree.js";
import { kustomizationIn, kustomizeFiles } from "../render/kustomize-files.js";
import type { CommittedPatch } from "./patch-file.js";

/** The release and its other patches, in the build of the nearest kustomization above the patch file. */
function releaseDocuments(tree: FileTree, { path, helmRelease }: CommittedPatch, cwd: string): Manifest[] {
  let folder = dirname(path);
  while (!kustomizationIn(tree, folder) && folder !== tree.root && isWithin(folder, tree.root))
    folder = dirname(folder);
  const found = kustomizeFiles(tree, folder, { isConfined: false }).files.flatMap((file) => {
    const input = { name: displayName(file, cwd), text: decode(tree.read(file) ?? Buffer.alloc(0)).text };
    const mayHold = file !== path && input.text.includes("HelmRelease");
    return (mayHold && unlessFailure(() => split(input).flatMap((document) => manifestsOf(document)))) || [];
  });
  return found.filter(({ kind, value }) => {
    const { name, namespace } = liveId(value);
    return (
      kind === "HelmRelease" &&
      name === helmRelease?.name &&
      (!namespace || namespace === (helmRelease.namespace ?? namespace))
    );
  });
}

export function helmReleasePatch(
  tree: FileTree,
  patch: CommittedPatch,
  patches: readonly Fields[],
  cwd: string,
): Fields {
  const documents = releaseDocuments(tree, patch, cwd);
  const withOwn =
    patches.length > 0 && documents.find(({ value }) => listAt(value, "spec", "postRenderers").length > 0);
  if (withOwn) {
    throw new Failure("cannot-commit", {
      message: `${patch.name} would replace these post-renderers, as a patch replaces the whole list`,
      hint: "delete that file and its target, set discover: true in .rollstamp.yaml, and run: rollstamp stamp --write",
      place: withOwn.placeOf(["spec", "postRenderers"]),
    });
  }
  // Kustomize matches a patch with the release as it is written, which often states no namespace.
  const written = documents.find(({ value }) => !liveId(value).namespace) ?? documents[0];
  const naming = written
    ? patchNaming(written.apiVersion, liveId(written.value))
    : patchNaming("helm.toolkit.fluxcd.io/v2", {
        kind: "HelmRelease",
        name: patch.helmRelease?.name ?? "",
        namespace: patch.helmRelease?.namespace ?? "",
      });
  return patches.length > 0
    ? { ...naming, spec: { postRenderers: [{ kustomize: { patches: inlinePatches(patches) } }] } }
    : naming;
}
