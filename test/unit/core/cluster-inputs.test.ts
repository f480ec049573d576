// One run of the pipeline over all targets of a cluster.
import { describe, expect, test } from "vitest";
import { checkReport } from "../../../src/core/check/report.js";
import { changedSources, unstableUses } from "../../../src/core/graph/changes.js";
import { codesOf, graphOf, namesOf, piped, printed, rendered, stampsOf } from "../../support/core.js";
import * as m from "../../support/manifests.js";
import { read, ROOT } from "../../support/run.js";

const { configMap, envFrom, expectedStamp, secret, stampsIn, workload } = m;
const app = workload("app", { container: envFrom("conf") });
const conf = (a, metadata?) => configMap("conf", { a }, metadata);
const stampOf = (a) => ({ "configmap.rollstamp/conf": expectedStamp({ a }) });

describe("a reference finds its source", () => {
  test.each([
    ["in another target", [rendered("a", [app]), rendered("b", [conf("b")])], stampOf("b"), []],
    [
      "in its own target first",
      [rendered("b", [conf("b")]), rendered("a", [app, conf("a")]), rendered("c", [conf("c")])],
      stampOf("a"),
      [],
    ],
    [
      "in two targets that agree",
      [rendered("a", [app]), rendered("b", [conf("b")]), rendered("c", [conf("b")])],
      stampOf("b"),
      [],
    ],
    [
      "in neither of two that disagree",
      [rendered("a", [app]), rendered("b", [conf("b")]), rendered("c", [conf("c")])],
      {},
      ["ambiguous-source"],
    ],
    [
      "only in its input's namespace",
      [rendered("a", [app]), rendered("b", [conf("b")], { namespace: "x" })],
      {},
      ["missing-source"],
    ],
    [
      "in a chart before what lies beside it",
      [piped([app, conf("a")]), piped([conf("b")], { sourcesOnly: true })],
      stampOf("a"),
      [],
    ],
  ])("%s", (_, inputs, stamps, codes) => {
    const result = printed(inputs);
    expect([stampsIn(result.output).app, codesOf(result)]).toEqual([stamps, codes]);
  });
});

test("an input that gives only sources is neither printed nor reported", () => {
  const other = rendered("b", [conf("b"), workload("other", { container: envFrom("conf") })], { sourcesOnly: true });
  const inputs = [rendered("a", [app], { shownAt: { file: "ks.yaml", line: 7, column: 1 } }), other];
  expect(m.objectsIn(printed(inputs).output).map(({ metadata }) => metadata.name)).toEqual(["app"]);
  expect(checkReport(stampsOf(inputs))).toMatchObject({
    stale: [{ name: "app", namespace: "shop", target: "a", cluster: "prod", file: "ks.yaml", line: 7 }],
    examined: { targets: 1, workloads: 1 },
  });
});

test.each([
  [
    "bad base64",
    [m.object("v1", "Secret", "s", { data: { a: "!" } }), workload("bad", { container: m.envFromSecret("s") })],
    "bad-base64",
  ],
  ["a number in data", [configMap("n", { a: 1 }), workload("bad", { container: envFrom("n") })], "bad-value"],
  ["a wrong type in a workload", [workload("bad", { container: { env: "x" } })], "not-examined"],
  ["text that does not parse", "kind: Deployment\napiVersion: apps/v1\nspec: [\n", "not-examined"],
  [
    "a canary that cannot be held",
    [
      workload("bad", {
        kind: "StatefulSet",
        annotations: { "rollstamp/canary": "true" },
        spec: { updateStrategy: { type: "OnDelete" } },
      }),
    ],
    "canary-on-delete",
  ],
])("%s ends a pipe, but not the other targets of a cluster", (_, bad, code) => {
  const report = checkReport(stampsOf([rendered("bad", bad), rendered("a", [app, conf("a")])]));
  expect(namesOf(report.stale)).toEqual(["app"]);
  expect(report.diagnostics).toMatchObject([{ code, severity: "warning" }]);
  expect(m.failureOf(() => stampsOf([piped(bad)]))).toBeDefined();
});

test("only a view with a key that differs between renders loses its stamp", () => {
  const render = (token) => [
    rendered("a", [
      secret("s", { token, user: "u" }),
      workload("app", { container: m.envFromSecret("s"), podAnnotations: { "secret.rollstamp/s": "v1-old" } }),
      workload("steady", { container: m.secretKey("s", "user") }),
    ]),
  ];
  const unstable = unstableUses(graphOf(render("1")), graphOf(render("2")));
  const result = printed(render("3"), {}, { unstable });
  expect(stampsIn(result.output)).toEqual({ app: {}, steady: { "secret.rollstamp/s": expectedStamp({ user: "u" }) } });
  expect(codesOf(result)).toEqual(["unstable"]);
});

test("changed sources are those that differ in content, came or went", () => {
  const side = (...objects) => graphOf([piped(objects)]);
  const before = side(conf("1"), configMap("same", { a: "1" }), secret("gone", {}));
  const after = side(conf("2"), configMap("same", { a: "1" }, { labels: { new: "label" } }), secret("new", {}));
  expect(namesOf(changedSources(before, after))).toEqual(["conf", "new", "gone"]);
});

describe.each(m.objectsIn(read(ROOT, "fixtures/generated/hashed-names.yaml")))("$metadata.name", (source) => {
  const reader = (source.kind === "Secret" ? m.envFromSecret : envFrom)(source.metadata.name);
  const stateWith = (object, skipHashedNames) =>
    graphOf([piped([object, workload("app", { container: reader })])], {}, { skipHashedNames }).nodes[0].uses[0].state;

  test("needs no committed stamp, unless its content was changed after the build", () => {
    const substituted = { ...source, data: { ...source.data, more: "eA==" } };
    expect([stateWith(source, true), stateWith(source, false), stateWith(substituted, true)]).toEqual([
      "ignored",
      "seen",
      "seen",
    ]);
  });
});
