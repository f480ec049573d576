// Objects that make a Secret or ConfigMap. The fields chosen here are a stored format: see docs/stamp-format.md.
import { groupBy, once } from "../collections.js";
import type { SourceKind } from "../names.js";
import {
  canonicalJson,
  child,
  type Fields,
  fieldsAt,
  isEmpty,
  isFields,
  isList,
  listAt,
  type Path,
  textAt,
  type Value,
} from "../value.js";
import { type Manifest, readAnnotations, readId } from "../objects/manifest.js";
import { type Content, type Source, stored } from "../objects/source.js";

interface Product {
  readonly kind: SourceKind;
  readonly name: string | undefined;
  /** The fields that decide each key, where keys can be told apart. */
  readonly keys?: readonly (readonly [string, Value])[];
  /** The fields that decide all of it. With neither, the product only satisfies references. */
  readonly spec?: Value;
  readonly madeFrom?: Content["madeFrom"];
  /** Where the product's annotations are written, if not on the producer. */
  readonly annotations?: Path;
}

export interface Producer {
  readonly group: string;
  readonly kind: string;
  readonly prefix: string;
  readonly products: (object: Fields, name: string) => Product[];
  readonly clusterScoped?: boolean;
  /** The cluster holds it decrypted or not at all, so no stamp can be recomputed from there. */
  readonly onlyInFiles?: boolean;
}

/** Empty and absent fields are the same. */
function pick(object: Value | undefined, ...names: string[]): Fields {
  return Object.fromEntries(
    names.flatMap((name) => (isEmpty(child(object, name)) ? [] : [[name, child(object, name) ?? null]])),
  );
}

function omit(fields: Fields, ...names: string[]): Fields {
  return pick(fields, ...Object.keys(fields).filter((name) => !names.includes(name)));
}

function typeOf(object: Value): Fields {
  return textAt(object, "type") === "Opaque" ? {} : pick(object, "type");
}

/** The keys of the map `field`, each decided by its own value and by `common`. */
function keysOf(object: Value, field: string, common: Fields = {}): [string, Value][] {
  return Object.entries(fieldsAt(object, field)).map(([key, value]) => [key, { [field]: value, ...common }]);
}

function sealedSecret(object: Fields, name: string): Product[] {
  const spec = fieldsAt(object, "spec");
  const template = fieldsAt(spec, "template");
  const product = { kind: "Secret", name, annotations: ["spec", "template", "metadata", "annotations"] } as const;
  if (spec.data) return [{ ...product, spec: pick(spec, "data", "encryptedData") }];
  // A templated key may read any encrypted one.
  const templated = keysOf(template, "data", { ...pick(spec, "encryptedData"), ...typeOf(template) });
  return [{ ...product, keys: [...keysOf(spec, "encryptedData", typeOf(template)), ...templated] }];
}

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

function externalSecret(object: Fields, ownName: string): Product[] {
  const spec = fieldsAt(withoutDefaults(fieldsAt(object, "spec")));
  const target = fieldsAt(spec, "target");
  const kind = textAt(target, "manifest", "kind") ?? "Secret";
  if ((kind !== "Secret" && kind !== "ConfigMap") || target.creationPolicy === "None") return [];
  const name = textAt(target, "name") || ownName;
  const product = { kind, name, annotations: ["spec", "target", "template", "metadata", "annotations"] } as const;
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
    (
      [
        ["configMap", "ConfigMap"],
        ["secret", "Secret"],
      ] as const
    ).flatMap(([field, kind]) => {
      const name = textAt(from, field, "name");
      return name
        ? { kind, name, keys: listAt(from, field, "items").flatMap((item) => textAt(item, "key") ?? []) }
        : [];
    }),
  );
  const decides = pick({ ...spec, template }, "data", "dataFrom", "secretStoreRef", "template");
  return [{ ...product, spec: decides, madeFrom }];
}

function dataKeys(object: Value): [string, Value][] {
  return ["data", "binaryData", "stringData"].flatMap((field) => keysOf(object, field));
}

function sopsSecret(object: Fields): Product[] {
  return listAt(object, "spec", "secretTemplates").map((template, index) => ({
    kind: "Secret",
    name: textAt(template, "name"),
    keys: ["data", "stringData"].flatMap((field) => keysOf(template, field, typeOf(template))),
    annotations: ["spec", "secretTemplates", index, "annotations"],
  }));
}

function vaultStaticSecret(object: Fields): Product[] {
  const spec = fieldsAt(object, "spec");
  const decides = {
    ...pick(spec, "namespace", "mount", "path", "type", "version"),
    ...pick(spec.destination, "transformation"),
  };
  const annotations = ["spec", "destination", "annotations"];
  return [{ kind: "Secret", name: textAt(spec, "destination", "name"), spec: decides, annotations }];
}

function secretProviderClass(object: Fields, name: string): Product[] {
  const files = pick(object.spec, "provider", "parameters");
  const secrets = listAt(object, "spec", "secretObjects").map((secret, index): Product => ({
    kind: "Secret",
    name: textAt(secret, "secretName"),
    spec: { ...files, ...pick(secret, "data") },
    annotations: ["spec", "secretObjects", index, "annotations"],
  }));
  return [{ kind: "SecretProviderClass", name, spec: files }, ...secrets];
}

function bundle(object: Fields, name: string): Product[] {
  const target = fieldsAt(object, "spec", "target");
  return (
    [
      ["configMap", "ConfigMap"],
      ["secret", "Secret"],
    ] as const
  )
    .filter(([field]) => isFields(target[field]))
    .map(([field, kind]) => ({
      kind,
      name,
      spec: { ...pick(object.spec, "sources"), ...pick(target[field], "key"), ...pick(target, "additionalFormats") },
      annotations: ["spec", "target", field, "metadata", "annotations"],
    }));
}

function certificate(object: Fields): Product[] {
  return [
    {
      kind: "Secret",
      name: textAt(object, "spec", "secretName"),
      annotations: ["spec", "secretTemplate", "annotations"],
    },
  ];
}

export const PRODUCERS: readonly Producer[] = [
  { group: "bitnami.com", kind: "SealedSecret", prefix: "sealedsecret", products: sealedSecret },
  { group: "external-secrets.io", kind: "ExternalSecret", prefix: "externalsecret", products: externalSecret },
  { group: "isindir.github.com", kind: "SopsSecret", prefix: "sopssecret", products: sopsSecret },
  {
    group: "secrets.hashicorp.com",
    kind: "VaultStaticSecret",
    prefix: "vaultstaticsecret",
    products: vaultStaticSecret,
  },
  {
    group: "secrets-store.csi.x-k8s.io",
    kind: "SecretProviderClass",
    prefix: "secretproviderclass",
    products: secretProviderClass,
  },
  { group: "trust.cert-manager.io", kind: "Bundle", prefix: "bundle", products: bundle, clusterScoped: true },
  { group: "cert-manager.io", kind: "Certificate", prefix: "certificate", products: certificate },
  // These two rows stand for a Secret or ConfigMap that has a top-level `sops`.
  ...(["Secret", "ConfigMap"] as const).map((kind) => ({
    group: "",
    kind,
    prefix: "sops",
    products: (object: Fields, name: string) => [{ kind, name, keys: dataKeys(object) }],
    onlyInFiles: true,
  })),
];

export function findProducer(group: string, kind: string): Producer | undefined {
  return PRODUCERS.find((row) => row.kind === kind && row.group === group);
}

function contentOf({ keys, spec, madeFrom }: Product): Content | undefined {
  const lines = keys ?? (spec === undefined ? undefined : [["spec", spec] as const]);
  if (!lines) return undefined;
  const entries = lines.map(([key, fields]) => [key, stored(Buffer.from(canonicalJson(fields)))] as const);
  return { keys: new Map(entries), indivisible: !keys, madeFrom };
}

export function readProducts(manifest: Manifest, row: Producer, defaultNamespace: string): Source[] {
  const written = readId(manifest, defaultNamespace);
  const producer = row.clusterScoped ? { ...written, namespace: "" } : written;
  const annotations = readAnnotations(manifest, ["metadata", "annotations"]);
  return row.products(manifest.value, producer.name).flatMap((product) => {
    if (!product.name) return [];
    return {
      id: { kind: product.kind, namespace: producer.namespace, name: product.name },
      prefix: row.prefix,
      producer,
      place: manifest.placeOf([]),
      annotations: { ...(product.annotations && readAnnotations(manifest, product.annotations)), ...annotations },
      content: once(() => contentOf(product)),
    };
  });
}
