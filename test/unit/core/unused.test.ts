import { describe, expect, test } from "vitest";
import { graphReport } from "../../../src/core/graph-report/report.js";
import { usageOf } from "../../../src/core/graph-report/unused.js";
import { readGraph } from "../../../src/core/pipeline.js";
import { graph } from "../../../src/index.js";
import * as m from "../../support/manifests.js";
import { folder, rollstamp } from "../../support/run.js";

const shop = { namespace: "shop" };
const sources = [m.configMap("web", { a: "1" }, shop), m.secret("web", { a: "1" }, shop)];
const inShop = (apiVersion, kind, rest, metadata) =>
  m.object(apiVersion, kind, "other", rest, { ...shop, ...metadata });
const unused = (...objects) => graph(m.stream(...objects)).unused.map(({ kind, name }) => `${kind}/${name}`);
const [CONFIG_MAP, SECRET] = ["ConfigMap/web", "Secret/web"];
const FLUX = "kustomize.toolkit.fluxcd.io/v1";
const gateway = (reference, namespace) =>
  inShop(
    "gateway.networking.k8s.io/v1",
    "Gateway",
    { spec: { listeners: [{ tls: { certificateRefs: [reference] } }] } },
    { namespace },
  );

test.each([
  [inShop("networking.k8s.io/v1", "Ingress", { spec: { tls: [{ secretName: "web" }] } }), SECRET],
  [
    inShop(
      "networking.k8s.io/v1",
      "Ingress",
      {},
      { namespace: "edge", annotations: { "nginx.ingress.kubernetes.io/auth-secret": "shop/web" } },
    ),
    SECRET,
  ],
  [gateway({ kind: "Secret", name: "web", namespace: "shop" }, "edge"), SECRET],
  [inShop("v1", "ServiceAccount", { imagePullSecrets: [{ name: "web" }] }), SECRET],
  [
    inShop("cert-manager.io/v1", "ClusterIssuer", { spec: { ca: { secretName: "web" } } }, { namespace: "else" }),
    SECRET,
  ],
  [
    inShop("external-secrets.io/v1", "SecretStore", {
      spec: { provider: { vault: { auth: { tokenSecretRef: { name: "web", key: "a" } } } } },
    }),
    SECRET,
  ],
  [
    inShop("cert-manager.io/v1", "Certificate", {
      spec: { keystores: { jks: { passwordSecretRef: { name: "web" } } } },
    }),
    SECRET,
  ],
  [
    inShop("trust.cert-manager.io/v1alpha1", "Bundle", {
      spec: { sources: [{ configMap: { name: "web", key: "a" } }] },
    }),
    CONFIG_MAP,
  ],
  [
    inShop(FLUX, "Kustomization", { spec: { postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "web" }] } } }),
    CONFIG_MAP,
  ],
  [
    inShop(
      "helm.toolkit.fluxcd.io/v2",
      "HelmRelease",
      { spec: { targetNamespace: "shop", values: { image: { pullSecrets: ["web"] } } } },
      { namespace: "flux" },
    ),
    SECRET,
  ],
])("%# a $kind keeps the source that it names, and no other", (object, used) => {
  expect(unused(...sources, object)).toEqual([CONFIG_MAP, SECRET].filter((each) => each !== used));
});

test.each([
  gateway({ name: "web" }, "shop"),
  inShop("argoproj.io/v1alpha1", "Application", { spec: { source: { helm: { values: "auth:\n  existing: web\n" } } } }),
  m.workload("other", { ...shop, container: { args: ["--watch=shop/web"] } }),
])("a $kind that does not say which kind it names keeps both", (object) => {
  expect(unused(...sources, object)).toEqual([]);
});

test.each([
  m.workload("web", { ...shop, container: { name: "web", image: "example.com/web:1" } }),
  m.object("v1", "Service", "web", { spec: { selector: { app: "web" }, ports: [{ name: "web" }] } }, shop),
  inShop("networking.k8s.io/v1", "Ingress", {
    spec: { rules: [{ http: { paths: [{ backend: { service: { name: "web" } } }] } }] },
  }),
  inShop(FLUX, "Kustomization", { spec: { sourceRef: { kind: "GitRepository", name: "web" } } }),
  gateway({ name: "web" }, "edge"),
])("a $kind in which the name means something else keeps neither", (object) => {
  expect(unused(...sources, object)).toEqual([CONFIG_MAP, SECRET]);
});

test("a producer does not keep its own Secret", () => {
  expect(unused(inShop("cert-manager.io/v1", "Certificate", { spec: { secretName: "web" } }))).toEqual([SECRET]);
});

test("the origin of a mirror is used, and so is what a controller finds by itself", () => {
  const mirror = m.secret(
    "copy",
    {},
    { namespace: "edge", annotations: { "reflector.v1.k8s.emberstack.com/reflects": "shop/web" } },
  );
  const dashboard = m.configMap("board", {}, { labels: { grafana_dashboard: "1" } });
  const token = { ...m.secret("token", {}), type: "kubernetes.io/service-account-token" };
  const alerts = [inShop("monitoring.coreos.com/v1", "Alertmanager", {}), m.secret("alertmanager-other", {}, shop)];
  expect(unused(sources[1], mirror, dashboard, token, ...alerts)).toEqual(["Secret/copy"]);
});

describe("across targets", () => {
  const [secret, idle] = [sources[1], m.secret("idle", { a: "1" }, shop)];
  const reader = (namespace = "shop") => m.workload("app", { namespace, container: m.envFromSecret("web") });
  const ingress = inShop("networking.k8s.io/v1", "Ingress", { spec: { tls: [{ secretName: "web" }] } });
  const [IDLE, WEB] = ["infra idle", "infra web"];

  async function report(objects, target, ...flags) {
    const targets = [
      { name: "infra", paths: ["infra.yaml"] },
      { name: "app", paths: ["app.yaml"], ...target },
    ];
    const cwd = folder({
      ".rollstamp.yaml": JSON.stringify({ targets }),
      "infra.yaml": m.stream(idle, secret),
      "app.yaml": m.stream(...objects),
    });
    return JSON.parse((await rollstamp(["graph", "--format=json", ...flags], { cwd })).stdout);
  }

  test.each([
    ["a pod reads it", [reader()], {}, [IDLE]],
    ["a pod reads it through `with`", [reader()], { with: ["infra"] }, [IDLE]],
    ["an Ingress names it", [ingress], {}, [IDLE]],
    ["both targets list its file", [reader()], { paths: ["app.yaml", "infra.yaml"] }, [IDLE, "app idle"]],
    ["the reader is in another namespace", [reader("edge")], {}, [IDLE, WEB]],
    ["the reader's target has its own", [reader(), secret], {}, [IDLE, WEB]],
  ])("%s", async (_, objects, target, expected) => {
    const { unused } = await report(objects, target, "--unused");
    expect(unused.map(({ target, name }) => `${target} ${name}`)).toEqual(expected);
  });

  test("--source tells a pod in another target from an Ingress there", async () => {
    const source = "--source=secret/web";
    expect(await report([reader()], {}, source)).toMatchObject({ unused: [], usedByOthers: [] });
    expect(await report([ingress], {}, source)).toMatchObject({ unused: [], usedByOthers: [{ name: "web" }] });
  });

  test("a pod in another cluster does not keep it", () => {
    const inCluster = (cluster, object) => readGraph([{ name: cluster, cluster, text: m.stream(object) }], {});
    const graphs = [inCluster("prod", secret), inCluster("staging", reader())];
    expect(graphReport(graphs[0], undefined, usageOf(graphs)).unused).toMatchObject([{ name: "web" }]);
  });
});
