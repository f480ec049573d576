// Producers that carry the values themselves, encrypted.
import { type Fields, fieldsAt, listAt, textAt, type Value } from "../../value.js";
import { keysOf, pick, type Product, typeOf } from "./product.js";

export function sealedSecret(object: Fields, name: string): Product[] {
  const spec = fieldsAt(object, "spec");
  const template = fieldsAt(spec, "template");
  const product = { kind: "Secret", name, annotations: ["spec", "template", "metadata", "annotations"] } as const;
  if (spec.data) return [{ ...product, spec: pick(spec, "data", "encryptedData") }];
  // A templated key may read any encrypted one.
  const templated = keysOf(template, "data", { ...pick(spec, "encryptedData"), ...typeOf(template) });
  return [{ ...product, keys: [...keysOf(spec, "encryptedData", typeOf(template)), ...templated] }];
}

export function dataKeys(object: Value): [string, Value][] {
  return ["data", "binaryData", "stringData"].flatMap((field) => keysOf(object, field));
}

export function sopsSecret(object: Fields): Product[] {
  return listAt(object, "spec", "secretTemplates").map((template, index) => ({
    kind: "Secret",
    name: textAt(template, "name"),
    keys: ["data", "stringData"].flatMap((field) => keysOf(template, field, typeOf(template))),
    annotations: ["spec", "secretTemplates", index, "annotations"],
  }));
}
