// Reads the Secrets and ConfigMaps that a producer makes.
import { once } from "../collections.js";
import type { Producer } from "../kinds/producers.js";
import type { Product } from "../kinds/products/product.js";
import { canonicalJson } from "../value.js";
import { type Manifest, readAnnotations, readId } from "./manifest.js";
import { type Content, type Source, stored } from "./source.js";

function contentOf(product: Product): Content | undefined {
  const { keys, spec, madeFrom, specsBeforeDefaults } = product;
  const lines = keys ?? (spec === undefined ? undefined : [["spec", spec] as const]);
  if (!lines) return undefined;
  const entries = lines.map(([key, fields]) => [key, stored(Buffer.from(canonicalJson(fields)))] as const);
  const beforeDefaults = specsBeforeDefaults?.flatMap(
    (earlier) => contentOf({ ...product, spec: earlier, specsBeforeDefaults: undefined }) ?? [],
  );
  return { keys: new Map(entries), indivisible: !keys, madeFrom, beforeDefaults };
}

export function readProducts(manifest: Manifest, row: Producer, defaultNamespace: string): Source[] {
  const written = readId(manifest, defaultNamespace);
  const producer = row.clusterScoped ? { ...written, namespace: "" } : written;
  const annotations = readAnnotations(manifest, ["metadata", "annotations"]);
  return row.products(manifest.value, producer.name).flatMap((product) => {
    const { kind, name, upstream, reach, renews, offByDefault } = product;
    if (!name) return [];
    const isOff = offByDefault && annotations["rollstamp/enabled"] !== "true";
    return {
      id: { kind, namespace: producer.namespace, name },
      prefix: row.prefix,
      producer,
      place: manifest.placeOf([]),
      annotations: { ...(product.annotations && readAnnotations(manifest, product.annotations)), ...annotations },
      upstream,
      reach,
      renews,
      content: once(() => (isOff ? undefined : contentOf(product))),
    };
  });
}
