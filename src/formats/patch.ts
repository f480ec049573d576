import { printBlock } from "../core/edits/print.js";
import { liveId } from "../core/objects/live.js";
import type { Fields } from "../core/value.js";

function yamlOf(fields: Fields, indent: number): string {
  return `${printBlock(Object.entries(fields), indent, 2).slice(1)}\n`;
}

/** A stream of merge patches, as `kubectl patch` and Kustomize take them. */
export function patchStream(patches: readonly Fields[]): string {
  return patches.map((patch) => yamlOf(patch, 0)).join("---\n");
}

/** The `postRenderers` field of a Flux HelmRelease, which takes patches inline. */
export function postRenderers(patches: readonly Fields[], indent = 0): string {
  const margin = " ".repeat(indent);
  if (patches.length === 0) return `${margin}postRenderers: []\n`;
  const entries = patches.map((patch) => {
    const { kind, name, namespace } = liveId(patch);
    // Kustomize reads a target's fields as regular expressions.
    const target = { kind, name: name.replaceAll(".", "\\."), ...(namespace && { namespace }) };
    return `${margin}        - target:\n${yamlOf(target, indent + 12)}${margin}          patch: |\n${yamlOf(patch, indent + 12)}`;
  });
  return `${margin}postRenderers:\n${margin}  - kustomize:\n${margin}      patches:\n${entries.join("")}`;
}

export interface HelmReleaseName {
  readonly name: string;
  readonly namespace?: string;
}

/** The file that a rendered target commits. */
export function patchFile(patches: readonly Fields[], helmRelease: HelmReleaseName | undefined): string {
  const header = "# Written by `rollstamp stamp --write`. Edits by hand will be lost.\n";
  if (!helmRelease) return header + patchStream(patches);
  const identity = { apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease", metadata: { ...helmRelease } };
  return `${header}${yamlOf(identity, 0)}spec:\n${postRenderers(patches, 2)}`;
}
