// The producers of the External Secrets Operator.
import { groupBy } from "../../collections.js";
import { child, type Fields, fieldsAt, isEmpty, isFields, isList, listAt, textAt, type Value } from "../../value.js";
import { KIND_FIELDS, omit, pick, type Product, type Reach } from "./product.js";

// The server fills these in, and a live ExternalSecret must give the same stamp as its manifest.
const EXTERNAL_SECRET_DEFAULTS: Fields = {
  apiVersion: "generators.external-secrets.io/v1alpha1",
  conflictPolicy: "Error",
  conversionStrategy: "Default",
  decodingStrategy: "None",
  engineVersion: "v2",
  into: "",
  kind: "SecretStore",
  mergePolicy: "Replace",
  metadataPolicy: "None",
  nullBytePolicy: "Ignore",
  priorityPolicy: "Strict",
  strategy: "Extract",
  target: "Data",
  templateAs: "Values",
};

function withoutDefaults(value: Value): Value {
  if (isList(value)) return value.map(withoutDefaults);
  if (!isFields(value)) return value;
  const stated = Object.entries(value).filter(
    ([key, inner]) => inner !== null && inner !== child(EXTERNAL_SECRET_DEFAULTS, key),
  );
  // The keys of a `data` or `tags` map are the user's own.
  const isVerbatim = (key: string, inner: Value): boolean => (key === "data" || key === "tags") && isFields(inner);
  return Object.fromEntries(
    stated.map(([key, inner]) => [key, isVerbatim(key, inner) ? inner : withoutDefaults(inner)]),
  );
}

function refreshes(spec: Fields): boolean {
  const isPeriodic = (spec.refreshPolicy ?? "Periodic") === "Periodic";
  return isPeriodic && spec.refreshInterval !== 0 && !/^[0hms]+$/.test(textAt(spec, "refreshInterval") ?? "1h");
}

export function externalSecret(object: Fields, ownName: string): Product[] {
  const spec = fieldsAt(withoutDefaults(fieldsAt(object, "spec")));
  const target = fieldsAt(spec, "target");
  const kind = textAt(target, "manifest", "kind") ?? "Secret";
  if ((kind !== "Secret" && kind !== "ConfigMap") || target.creationPolicy === "None") return [];
  const name = textAt(target, "name") || ownName;
  const annotations = ["spec", "target", "template", "metadata", "annotations"];
  const product = { kind, name, annotations, renews: refreshes(spec) } as const;
  if (spec.refreshPolicy === "CreatedOnce") return [product];

  const template = omit(fieldsAt(target, "template"), "metadata");
  if (isEmpty(spec.dataFrom) && isEmpty(pick(template, "data", "templateFrom"))) {
    const common = pick(spec, "secretStoreRef");
    const byKey = groupBy(listAt(spec, "data"), (entry) => textAt(entry, "secretKey") ?? "");
    return [
      { ...product, keys: [...byKey].map(([key, entries]) => [key, { data: entries.at(-1) ?? null, ...common }]) },
    ];
  }
  const madeFrom = listAt(template, "templateFrom").flatMap((from) =>
    KIND_FIELDS.flatMap(([field, kind]) => {
      const name = textAt(from, field, "name");
      return name
        ? { kind, name, keys: listAt(from, field, "items").flatMap((item) => textAt(item, "key") ?? []) }
        : [];
    }),
  );
  const decides = pick({ ...spec, template }, "data", "dataFrom", "secretStoreRef", "template");
  return [{ ...product, spec: decides, madeFrom }];
}

/** It makes an ExternalSecret in each namespace, so its product has that ExternalSecret's stamp. */
export function clusterExternalSecret(object: Fields, ownName: string): Product[] {
  const spec = fieldsAt(object, "spec");
  const listed = listAt(spec, "namespaces");
  const selects = isFields(spec.namespaceSelector) || !isEmpty(spec.namespaceSelectors);
  const reach: Reach = (namespace) => (listed.includes(namespace) ? "yes" : selects ? "maybe" : "no");
  const name = textAt(spec, "externalSecretName") || ownName;
  return externalSecret({ spec: fieldsAt(spec, "externalSecretSpec") }, name).map((product) => ({
    ...product,
    annotations: ["spec", "externalSecretSpec", "target", "template", "metadata", "annotations"],
    reach,
    offByDefault: true,
  }));
}
