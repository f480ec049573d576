// Producers that fetch their values from Vault, or through the Secrets Store CSI driver.
import { type Fields, fieldsAt, listAt, textAt, valueAt } from "../../value.js";
import { pick, type Product } from "./product.js";

function destination(object: Fields): Product {
  const name = textAt(object, "spec", "destination", "name");
  return { kind: "Secret", name, annotations: ["spec", "destination", "annotations"] };
}

export function vaultStaticSecret(object: Fields): Product[] {
  const spec = fieldsAt(object, "spec");
  const decides = {
    ...pick(spec, "namespace", "mount", "path", "type", "version"),
    ...pick(spec.destination, "transformation"),
  };
  const renews = Boolean(spec.refreshAfter) || valueAt(spec, ["syncConfig", "instantUpdates"]) === true;
  return [{ ...destination(object), spec: decides, renews }];
}

/** Vault issues new values for each lease or certificate, so the manifest decides none of them. */
export function vaultIssuedSecret(object: Fields): Product[] {
  return [{ ...destination(object), renews: true }];
}

export function secretProviderClass(object: Fields, name: string): Product[] {
  const files = pick(object.spec, "provider", "parameters");
  const secrets = listAt(object, "spec", "secretObjects").map((secret, index): Product => ({
    kind: "Secret",
    name: textAt(secret, "secretName"),
    spec: { ...files, ...pick(secret, "data") },
    renews: true,
    annotations: ["spec", "secretObjects", index, "annotations"],
  }));
  return [{ kind: "SecretProviderClass", name, spec: files }, ...secrets];
}
