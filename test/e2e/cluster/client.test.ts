import * as fs from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Cluster } from "../../../src/cluster/client.js";
import { loadKubeconfig } from "../../../src/cluster/kubeconfig.js";
import { kubeconfigFile, useCluster } from "../../support/cluster.js";
import { ADMIN_TOKEN, freePorts, kubeconfigText } from "../../support/control-plane.mjs";
import { configMap, envFrom, objectsIn, stream, workload } from "../../support/manifests.js";
import { folder, ok, read, rollstamp, ROOT, run, tool, write } from "../../support/run.js";
import { serve } from "../../support/serve.js";

const keys = folder();
const newSpace = useCluster(async () => {
  const args = "req -x509 -newkey rsa:2048 -nodes -subj /CN=admin/O=system:masters -keyout client.key -out client.crt";
  await ok(run(tool("openssl", "preCommit"), args.split(" "), { cwd: keys }));
  return { "client-ca-file": join(keys, "client.crt") };
});

const apps = (count) =>
  stream(
    ...Array.from({ length: count }, (_, n) => [
      configMap(`c${n}`, { a: "x" }),
      workload(`app${n}`, { container: envFrom(`c${n}`), spec: { replicas: 0 } }),
    ]).flat(),
  );
async function deployed(count = 1) {
  const space = await newSpace();
  const stamped = await ok(rollstamp([], { input: apps(count) }));
  for (const each of objectsIn(stamped)) await space.create(`${each.kind.toLowerCase()}s`, each);
  await space.settle();
  return space;
}
const verify = (env, ...args) => rollstamp(["verify", "--cluster", ...args], { env });
const inStep = (count = 1) => ({ status: 0, stderr: "", stdout: expect.stringMatching(`^${count} of ${count} `) });
const oneLine = (pattern) => ({
  status: 2,
  stdout: "",
  stderr: expect.stringMatching(`^[^\\n]*error\\[cluster\\][^\\n]*${pattern}[^\\n]*\\n$`),
});

describe("logging in", () => {
  const credential = {
    apiVersion: "client.authentication.k8s.io/v1",
    kind: "ExecCredential",
    status: { token: ADMIN_TOKEN },
  };
  const plugin = (command, ...args) => ({ exec: { apiVersion: credential.apiVersion, command, args } });

  test.each([
    [
      "a client certificate, by paths from the kubeconfig",
      { "client-certificate": "client.crt", "client-key": "client.key" },
    ],
    ["a token file", { tokenFile: "token" }],
    ["an exec plugin", plugin("echo", JSON.stringify(credential))],
  ])("with %s", async (_, user) => {
    const space = await deployed();
    write(keys, { token: `${ADMIN_TOKEN}\n`, config: kubeconfigText(space.plane.cluster, user, space.name) });
    expect(await verify({}, "--kubeconfig", join(keys, "config"))).toMatchObject(inStep());
  });

  test("with a KUBECONFIG list, where the first file wins and a context may use another's cluster", async () => {
    const [one, two] = [await deployed(1), await deployed(2)];
    const context = { cluster: "test", user: "test", namespace: two.name };
    const cwd = folder({ first: stream({ "current-context": "other", contexts: [{ name: "other", context }] }) });
    const env = { KUBECONFIG: [join(cwd, "absent"), join(cwd, "first"), one.env.KUBECONFIG].join(delimiter) };
    expect(await verify(env)).toMatchObject(inStep(2));
    expect(await verify(env, "--context=test")).toMatchObject(inStep(1));
    expect(await verify(env, "-n", one.name)).toMatchObject(inStep(1));
    expect(await verify(env, "--context=absent")).toMatchObject(oneLine("absent"));
  });

  test("with the pod's own account, as the shipped CronJob does", async () => {
    const space = await deployed();
    await space.kubectl([
      "apply",
      ...["role", "cronjob"].flatMap((name) => ["-f", join(ROOT, `hosts/cluster/verify-${name}.yaml`)]),
    ]);
    const token = (await space.kubectl(["create", "token", "rollstamp-verify"])).trim();
    const files = Object.entries({ token, namespace: space.name, "ca.crt": read(space.plane.caFile) });
    const root = folder(
      Object.fromEntries(files.map(([name, text]) => [`var/run/secrets/kubernetes.io/serviceaccount/${name}`, text])),
    );
    vi.stubEnv("KUBECONFIG", join(root, "absent"));
    vi.stubEnv("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    vi.stubEnv("KUBERNETES_SERVICE_PORT", new URL(space.plane.server).port);
    onTestFinished(() => void vi.unstubAllEnvs());
    const cluster = new Cluster({}, loadKubeconfig({}, root));
    onTestFinished(() => cluster.close());
    expect(cluster.namespace).toBe(space.name);
    const statusOf = async (resource) => (await cluster.request({ path: space.path(resource) })).status;
    await expect.poll(() => statusOf("configmaps/c0")).toBe(200);
    expect(await statusOf("secrets")).toBe(403);

    const { args } = objectsIn(read(ROOT, "hosts/cluster/verify-cronjob.yaml")).at(-1).spec.jobTemplate.spec.template
      .spec.containers[0];
    const env = { KUBECONFIG: kubeconfigFile(space.plane.cluster, { token }, space.name) };
    expect(await rollstamp(args, { env })).toMatchObject(inStep());
  });

  test.each([
    ["a refused token", { token: "wrong-token" }, "401"],
    ["a plugin that fails", plugin("sh", "-c", "echo log in first >&2; exit 1"), "log in first"],
    ["a plugin that hangs", plugin("tail", "-f", "/dev/null", "--pid", String(process.pid)), "within 2s"],
  ])("%s gives one line", async (_, user, pattern) => {
    const { plane } = await newSpace();
    const result = await verify(
      { KUBECONFIG: kubeconfigFile(plane.cluster, user) },
      ...(pattern.startsWith("within") ? ["--request-timeout=2s"] : []),
    );
    expect(result).toMatchObject(oneLine(pattern));
    expect(result.stderr).not.toContain("wrong-token");
  });
});

describe("a cluster that cannot be used gives one line", () => {
  const at = (server, ...args) => verify({ KUBECONFIG: kubeconfigFile({ server }) }, ...args);

  test("no kubeconfig", async () => expect(await verify({})).toMatchObject(oneLine("no kubeconfig")));

  test("down", async () => {
    expect(await at(`https://127.0.0.1:${await freePorts(1)}`)).toMatchObject(oneLine("cannot be reached"));
  });

  test("an unknown certificate", async () => {
    expect(await at((await newSpace()).plane.server)).toMatchObject(oneLine("certificate"));
  });

  test.each([
    ["silent", () => undefined, "within 1s"],
    ["silent in mid-answer", (_, response) => response.write('{"items": ['), "within 1s"],
    ["always failing", (_, response) => response.writeHead(503).end(), "(503|within 1s)"],
  ])("%s", async (_, handler, pattern) => {
    expect(await at(await serve(handler), "--request-timeout=1s")).toMatchObject(oneLine(pattern));
  });
});

test("429, 5xx and a dropped connection are retried, and Retry-After is obeyed", async () => {
  const space = await deployed();
  const times = [];
  const faults = [
    (response) => response.writeHead(429, { "Retry-After": "2" }).end(),
    (response) => response.writeHead(500).end(),
    (response) => response.destroy(),
  ];
  const { env } = await space.proxy(
    ({ url }, response) => url.includes("/configmaps/") && faults[times.push(Date.now()) - 1]?.(response),
  );
  expect(await verify(env)).toMatchObject(inStep());
  expect(times).toHaveLength(4);
  expect(times[1] - times[0]).toBeGreaterThan(1900);
});

test("lists are paged, and at most 16 requests are open at once", async () => {
  const space = await deployed(40);
  let [open, most] = [0, 0];
  const waiting = [];
  const { env, requests } = await space.proxy(async (request, response) => {
    request.url = request.url.replace(/limit=\d+/, "limit=7");
    if (!request.url.includes("/configmaps/")) return;
    most = Math.max(most, ++open);
    response.on("finish", () => open--);
    if (waiting.length < 16)
      await new Promise((release) => waiting.push(release) === 16 && waiting.forEach((each) => each()));
  });
  expect(await verify(env)).toMatchObject(inStep(40));
  expect(requests.filter(({ url }) => url.includes("/deployments?"))).toHaveLength(6);
  expect(most).toBe(16);
});

test("offline commands and the action run without the client's code", async () => {
  const cwd = folder({ "shop.yaml": read(ROOT, "examples/shop.yaml") });
  fs.cpSync(join(ROOT, "dist"), join(cwd, "dist"), { recursive: true });
  fs.rmSync(join(cwd, "dist/vendor/kubernetes.cjs"));
  const live = await run("node", ["dist/cli.cjs", "verify", "--cluster"], { cwd, env: (await newSpace()).env });
  expect(live.stderr).toContain("kubernetes.cjs");
  await ok(run("node", ["dist/cli.cjs", "-w", "shop.yaml"], { cwd }));
  expect((await run("node", ["dist/action.cjs"], { cwd, env: { INPUT_PATHS: "shop.yaml" } })).status).toBe(0);
});
