import { Failure } from "../core/diagnostic.js";
import type { Input } from "../core/input.js";

/** A live command has one connection, and must not judge one cluster's manifests against another cluster. */
export function requireOneCluster(inputs: readonly Input[]): void {
  const clusters = [...new Set(inputs.flatMap(({ cluster }) => cluster ?? []))];
  if (clusters.length < 2) return;
  throw new Failure("usage", {
    message: `the targets belong to ${clusters.length} clusters (${clusters.join(", ")}), and a run connects to one`,
    hint: "pass --target with the name of one cluster, and --context with its kubeconfig context",
  });
}
