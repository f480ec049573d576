import { withCluster } from "../cluster/client.js";
import type { Connection } from "../cluster/kubeconfig.js";
import { Reader, type ResourceType } from "../cluster/read.js";
import { patch } from "../cluster/write.js";
import { isFound, liveId } from "../core/objects/live.js";
import { kindTable } from "../core/kinds/workloads.js";
import { leftovers, managedByWave, type MigrateReport, WAVE_FINALIZER } from "../core/compat/wave-leftovers.js";
import type { Settings } from "../core/settings.js";
import type { Fields } from "../core/value.js";
import { namespacesOf } from "./verify.js";

export interface Migration extends Connection {
  readonly allNamespaces?: boolean;
  readonly apply?: boolean;
}

const SOURCE_TYPES = ["ConfigMap", "Secret"].map((kind) => ({ group: "", kind }));

export function migrate(settings: Settings, options: Migration): Promise<MigrateReport> {
  const kinds = kindTable(settings);
  return withCluster(options, async (cluster) => {
    const reader = new Reader(cluster);
    const listAll = async (types: readonly ResourceType[], namespaces: readonly string[]): Promise<Fields[]> => {
      const lists = types.flatMap((type) =>
        namespaces.map(async (namespace) => {
          const listing = await reader.list(type, namespace, { metadataOnly: true });
          if (isFound(listing)) return listing.items;
          const what = `${type.kind.toLowerCase()}s in ${namespace || "all namespaces"}`;
          throw cluster.failure(
            `forbids listing ${what}`,
            "grant that; the package's hosts/cluster/migrate-role.yaml has the rules",
          );
        }),
      );
      return (await Promise.all(lists)).flat();
    };
    const rows = kinds.rows.filter((row) => row.knownToWave && !kinds.whyNot(row));
    const workloads = await listAll(rows, namespacesOf(settings, options.allNamespaces, cluster));
    const namespaces = new Set(workloads.filter(managedByWave).map((workload) => liveId(workload).namespace));
    const found = leftovers(workloads, await listAll(SOURCE_TYPES, [...namespaces]));
    if (!options.apply) return { ...found, applied: false, diagnostics: [] };

    // References first: a workload that is already being deleted goes with its finalizer, and takes what it owns.
    const type = "strategic-merge";
    await Promise.all(
      found.ownerReferences.map((id) => {
        const ownerReferences = id.owners.map(({ uid }) => ({ $patch: "delete", uid }));
        return patch(cluster, { group: "", id, type, body: { metadata: { ownerReferences } } });
      }),
    );
    const body = { metadata: { "$deleteFromPrimitiveList/finalizers": [WAVE_FINALIZER] } };
    await Promise.all(found.finalizers.map((id) => patch(cluster, { group: "apps", id, type, body })));
    return { ...found, applied: true, diagnostics: [] };
  });
}
