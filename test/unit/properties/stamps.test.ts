import fc from "fast-check";
import { expect, test } from "vitest";
import { textOf } from "../../../src/core/documents/split.js";
import { editWorkloads } from "../../../src/core/edits/edit.js";
import { splice } from "../../../src/core/edits/splice.js";
import { computeStamps } from "../../../src/core/pipeline.js";
import { stamp } from "../../../src/index.js";
import { data, mangled, seeded, value, writer } from "../../support/arbitrary.js";
import { configMap, envFrom, envKey, expectedStamp, failureOf, stream, workload } from "../../support/manifests.js";

const stampsOf = (text) => stamp(text).text.match(/v1-[\da-f]{32}/g) ?? [];
const readerOf = (key) => workload("app", { container: envKey("cm", key) });

test("no style of writing and no order of keys or documents moves a stamp", () => {
  const property = fc.property(data, writer, writer, fc.boolean(), value, (values, first, second, reversed, label) => {
    const ordered = (items) => (reversed ? items.toReversed() : items);
    const source = configMap("cm", Object.fromEntries(ordered(Object.entries(values))), { labels: { label } });
    const documents = [first(source), second(workload("app", { container: envFrom("cm") }))];

    expect(stampsOf(ordered(documents).join(""))).toEqual([expectedStamp(values)]);
  });
  fc.assert(property, seeded(0.1));
});

test("a key that no pod reads never moves a stamp", () => {
  const property = fc.property(value, data, data, (read, before, after) => {
    const [old, now] = [before, after].map((rest) =>
      stampsOf(stream(configMap("cm", { ...rest, read }), readerOf("read"))),
    );
    expect([now, now.length]).toEqual([old, 1]);
  });
  fc.assert(property, seeded(0.1));
});

test("a byte that a pod reads always moves it", () => {
  const bytes = fc.uint8Array({ minLength: 1 });
  const property = fc.property(bytes, fc.nat(), fc.integer({ min: 1, max: 255 }), (before, at, flip) => {
    const after = before.with(at % before.length, before[at % before.length] ^ flip);
    const [old, now] = [before, after].map((each) => {
      const source = {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "s" },
        data: { k: Buffer.from(each).toString("base64") },
      };
      return stampsOf(stream(source, workload("app", { container: { envFrom: [{ secretRef: { name: "s" } }] } })));
    });
    expect(now).not.toEqual(old);
  });
  fc.assert(property, seeded(0.1));
});

test("an edit of the pod's metadata alone is the edit of the whole document", () => {
  const property = fc.property(mangled, (text) => {
    let stampings = [];
    if (failureOf(() => ({ stampings } = computeStamps([{ name: "in.yaml", text }], {})))) return;
    const stampedWith = (podOf) => {
      const all = stampings.map(({ node: { workload }, changes }) => ({
        workload: { ...workload, pods: workload.pods.map(podOf) },
        changes,
      }));
      let result;
      return failureOf(() => (result = splice(text, [...editWorkloads(all).values()].flat())))?.code ?? result;
    };
    expect(stampedWith((pod) => pod)).toBe(stampedWith((pod) => ({ ...pod, metadataSection: undefined })));
  });
  fc.assert(property, seeded(0.1));
});

test("an ordinary pod's metadata is edited alone", () => {
  const text =
    "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  template:\n    metadata:\n      name: a\n    spec: {containers: [{name: a}]}\n";
  const [{ node }] = computeStamps([{ name: "in.yaml", text }], {}).stampings;
  expect(textOf(node.workload.pods[0].metadataSection)).toBe("    metadata:\n      name: a\n");
});
