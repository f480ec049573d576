import { expect, test } from "vitest";
import { graphReport } from "../../../src/core/graph-report/report.js";
import { readGraph } from "../../../src/core/pipeline.js";
import { envFromSecret, object, secret, stream, workload } from "../../support/manifests.js";

test("--source tells a Secret that only an Ingress uses from one that nothing uses", () => {
  const text = stream(
    ...["read", "tls", "idle"].map((name) => secret(name, { a: "x" })),
    workload("app", { container: envFromSecret("read") }),
    object("networking.k8s.io/v1", "Ingress", "front", { spec: { tls: [{ secretName: "tls" }] } }),
  );
  const { unused, usedByOthers } = graphReport(readGraph([{ name: "in", text }], {}), "secret/*");
  expect([unused, usedByOthers]).toMatchObject([[{ name: "idle" }], [{ name: "tls" }]]);
});
