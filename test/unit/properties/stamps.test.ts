import fc from "fast-check";
import { expect, test } from "vitest";
import { stamp } from "../../../src/index.js";
import { data, seeded, value, writer } from "../../support/arbitrary.js";
import { configMap, envFrom, envKey, expectedStamp, stream, workload } from "../../support/manifests.js";

const stampsOf = (text) => stamp(text).text.match(/v1-[\da-f]{32}/g) ?? [];
const readerOf = (key) => workload("app", { container: envKey("cm", key) });

test("no style of writing and no order of keys or documents moves a stamp", () => {
  const property = fc.property(data, writer, writer, fc.boolean(), value, (values, first, second, reversed, label) => {
    const ordered = (items) => (reversed ? items.toReversed() : items);
    const source = configMap("cm", Object.fromEntries(ordered(Object.entries(values))), { labels: { label } });
    const documents = [first(source), second(workload("app", { container: envFrom("cm") }))];

    expect(stampsOf(ordered(documents).join(""))).toEqual([expectedStamp(values)]);
  });
  fc.assert(property, seeded(0.25));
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
