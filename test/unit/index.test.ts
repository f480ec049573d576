import { expect, test } from "vitest";
import { check, graph, stamp } from "../../src/index.js";
import { read, ROOT } from "../support/run.js";

const SHOP = read(ROOT, "examples/shop.yaml");
const RELEASE = "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: mail}\nspec: {}\n";
const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code);

test.each([stamp, check, graph])("%o says what it examined, and what it could not", (call) => {
  expect(call(SHOP + RELEASE)).toMatchObject({
    examined: { targets: 1, workloads: 2 },
    unexamined: [{ kind: "HelmRelease", name: "mail" }],
  });
});

test("check warns of a HelmRelease, and stamp lets it through as a pipe does", () => {
  expect([codes(check(SHOP + RELEASE)), codes(stamp(SHOP + RELEASE))]).toEqual([["not-examined"], []]);
});

test.each([stamp, check, graph])("%o warns of a rule that matches nothing", (call) => {
  expect(codes(call(SHOP, { rules: [{ match: "deployment/wbe", enabled: false }] }))).toEqual(["matches-nothing"]);
});

test("pin adds immutable copies", () => {
  expect(stamp(SHOP, { pin: true }).text.match(/^immutable: true$/gm)).toHaveLength(3);
});

test("a Kustomize patch among the files is left alone", () => {
  const files = ["base/kustomization", "base/config", "base/web", "prod/kustomization", "prod/log-level"]
    .map((name) => `${name}.yaml`)
    .map((name) => ({ name, text: read(ROOT, "examples/kustomize", name) }));
  const result = stamp(files);
  expect(result.files.filter(({ changed }) => changed)).toEqual([]);
  expect(codes(result)).toContain("needs-render");
});
