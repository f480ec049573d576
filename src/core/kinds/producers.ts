// The kinds of object that make a Secret or ConfigMap.
import type { Fields } from "../value.js";
import type { KindNames } from "./declaration.js";
import { bundle, certificate } from "./products/certificates.js";
import { dataKeys, sealedSecret, sopsSecret } from "./products/encrypted.js";
import { clusterExternalSecret, externalSecret } from "./products/external-secrets.js";
import type { Product } from "./products/product.js";
import { secretProviderClass, vaultIssuedSecret, vaultStaticSecret } from "./products/stores.js";

export interface Producer extends KindNames {
  /** Its stamps are `<prefix>.rollstamp/<name>`. Of the rows that share a prefix, the first is in the cluster. */
  readonly prefix: string;
  readonly products: (object: Fields, name: string) => Product[];
  readonly clusterScoped?: boolean;
  /** The cluster holds it decrypted or not at all, so no stamp can be recomputed from there. */
  readonly onlyInFiles?: boolean;
}

function producer(group: string, kind: string, products: Producer["products"], rest?: Partial<Producer>): Producer {
  return { group, kind, prefix: kind.toLowerCase(), products, ...rest };
}

export const PRODUCERS: readonly Producer[] = [
  producer("bitnami.com", "SealedSecret", sealedSecret),
  producer("external-secrets.io", "ExternalSecret", externalSecret, { shortNames: ["es"] }),
  producer("external-secrets.io", "ClusterExternalSecret", clusterExternalSecret, {
    prefix: "externalsecret",
    shortNames: ["ces"],
    clusterScoped: true,
  }),
  producer("isindir.github.com", "SopsSecret", sopsSecret),
  producer("secrets.hashicorp.com", "VaultStaticSecret", vaultStaticSecret),
  producer("secrets.hashicorp.com", "VaultDynamicSecret", vaultIssuedSecret),
  producer("secrets.hashicorp.com", "VaultPKISecret", vaultIssuedSecret),
  producer("secrets-store.csi.x-k8s.io", "SecretProviderClass", secretProviderClass),
  producer("trust.cert-manager.io", "Bundle", bundle, { clusterScoped: true }),
  producer("cert-manager.io", "Certificate", certificate, { shortNames: ["cert", "certs"] }),
  // These two rows stand for a Secret or ConfigMap that has a top-level `sops`.
  ...(["Secret", "ConfigMap"] as const).map((kind) =>
    producer("", kind, (object, name) => [{ kind, name, keys: dataKeys(object) }], {
      prefix: "sops",
      onlyInFiles: true,
    }),
  ),
];

export function findProducer(group: string, kind: string): Producer | undefined {
  return PRODUCERS.find((row) => row.kind === kind && row.group === group);
}
