// `sync --watch`, under the Role of the chart's Deployment.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { kubeconfigFile, useCluster } from "../../support/cluster.js";
import { ADMIN_TOKEN } from "../../support/control-plane.mjs";
import {
  base64,
  envFromSecret,
  expectedStamp,
  objectsIn,
  secret,
  secretKey,
  stream,
  workload,
} from "../../support/manifests.js";
import { folder, ok, write } from "../../support/run.js";
import {
  ASKS,
  chartAccount,
  create,
  KEY,
  nextSecond,
  pass,
  QUIET,
  revisions,
  rotate,
  stallNewPods,
  startWatch,
} from "../../support/sync.js";

const newSpace = useCluster();
const reader = (name, options?) => workload(name, { annotations: ASKS, container: envFromSecret("s"), ...options });
const hasStarted = ({ status }) => status.phase === "Running";
const recordOf = async (space, name) => (await space.get(`deployments/${name}`)).metadata.annotations["rollstamp/seen"];

async function installed(...objects) {
  const space = await newSpace();
  const env = await chartAccount(space);
  await create(space, ...objects);
  await space.settle();
  return { space, env };
}

test("it restarts after the settle time, serves metrics and health, shows no value, and ends on SIGTERM", async () => {
  const { space, env } = await installed(secret("s", { a: "first-password" }), reader("app"));
  const watch = startWatch(env, "--settle=1s", "--metrics-address=127.0.0.1:0");
  await watch.ready();
  const url = /http:\S+/.exec(watch.log()[0].message)[0];
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  const rotatedAt = Date.now();
  await rotate(space, "s", { a: "second-password" });
  await expect.poll(() => watch.named("restarted")).toEqual(["app"]);
  expect(Date.parse(watch.log().at(-1).time) - rotatedAt).toBeGreaterThanOrEqual(1000);

  const metrics = await (await fetch(`${url}/metrics`)).text();
  expect(metrics).toContain(`rollstamp_sync_restarts_total{kind="Deployment",namespace="${space.name}"} 1\n`);
  watch.child.kill("SIGTERM");
  const { status, stdout, stderr } = await watch.done;
  expect([status, stderr]).toEqual([0, ""]);
  for (const form of ["-password", base64("second-password")]) expect(metrics + stdout).not.toContain(form);
});

test("it follows new workloads and Reloader's patterns, and starts each wave when the last has come up", async () => {
  const { space, env } = await installed(
    secret("s", { a: "1" }),
    secret("tls-x", { a: "1" }),
    reader("a"),
    reader("b"),
  );
  const watch = startWatch(env, "--settle=0", "--max-rolling=1");
  await watch.ready();
  await space.settle();
  await create(space, reader("c", { container: {}, annotations: { "secret.reloader.stakater.com/reload": "tls-.*" } }));
  await create(space, secret("tls-y", { a: "1" }));
  await expect.poll(() => recordOf(space, "c")).toContain("secret/tls-y");
  await space.settle();

  space.judge(({ metadata }) => metadata.annotations?.["rollstamp/synced"] && "crashing");
  await rotate(space, "s", { a: "2" });
  await expect.poll(() => watch.named("waiting")).toEqual(["b"]);
  await rotate(space, "tls-y", { a: "2" });
  await expect.poll(() => watch.named("waiting")).toEqual(["b", "c"]);
  expect(watch.named("restarted")).toEqual(["a"]);
  space.judge(undefined);
  await expect.poll(() => watch.named("restarted")).toEqual(["a", "b", "c"]);
});

test("a change that is reverted while it waits restarts, once, only the workload whose pod started in between", async () => {
  const pause = (period) => ({ ...ASKS, "deployment.reloader.stakater.com/pause-period": period });
  const apps = ["hit", "spared"].map((name) => reader(name, { annotations: pause("1h"), spec: { replicas: 2 } }));
  const { space, env } = await installed(secret("s", { a: "1" }), ...apps);
  const runs = [startWatch(env, "--settle=0"), startWatch(env, "--settle=0")];
  await Promise.all(runs.map((run) => run.ready()));
  await sleep(1000);
  await rotate(space, "s", { a: "edited" });
  for (const run of runs) await expect.poll(() => run.named("waiting").sort()).toEqual(["hit", "spared"]);
  const { metadata } = (await space.pods()).find((pod) => pod.metadata.labels.app === "hit");
  await space.delete(`pods/${metadata.name}`);
  // The Deployment's status may not show the loss yet, so only the pods tell that the new one has started.
  const started = async () =>
    (await space.pods()).filter((pod) => hasStarted(pod) && pod.metadata.uid !== metadata.uid);
  await expect.poll(started).toHaveLength(4);
  await rotate(space, "s", { a: "1" });
  for (const name of ["hit", "spared"])
    await space.patch(`deployments/${name}`, { metadata: { annotations: pause("1ms") } });
  await expect.poll(() => runs.flatMap((run) => run.named("restarted"))).toEqual(["hit"]);
  await sleep(1000);
  await space.settle();
  expect(await revisions(space)).toEqual({ hit: 2, spared: 1 });
});

test("a pod that a stamp started before its source arrived is restarted once", async () => {
  const { space, env } = await installed();
  const stamped = async (a) => {
    const input = stream(secret("s", { a }), reader("app"));
    return objectsIn(await ok(space.rollstamp([], { input })))[1];
  };
  await create(space, secret("s", { a: "1" }), await stamped("1"));
  await space.settle();
  const watch = startWatch(env, "--settle=5s");
  await watch.ready();
  await space.settle();
  await stallNewPods(space);
  await space.patch("deployments/app", { spec: (await stamped("2")).spec });
  // A watch keeps its order, so sync has seen the stamp once it has recorded a later workload.
  await create(space, reader("later", { container: envFromSecret("other", { optional: true }) }));
  await expect.poll(() => recordOf(space, "later")).toContain("secret/other");
  await nextSecond();
  space.judge(undefined);
  await space.settle();
  await nextSecond();
  await rotate(space, "s", { a: "2" });
  await expect.poll(() => watch.named("restarted")).toEqual(["app"]);
  await space.settle();
  expect(await revisions(space)).toEqual({ app: 3, later: 1 });
});

test("a deploy that starts to read an older key is the only restart", async () => {
  const kinds = ["Deployment", "StatefulSet", "DaemonSet"];
  const reading = (key) => kinds.map((kind) => reader(kind.toLowerCase(), { kind, container: secretKey("s", key) }));
  const { space, env } = await installed(secret("s", { a: "1" }), ...reading("a"));
  const watch = startWatch(env, "--settle=0");
  await watch.ready();
  await rotate(space, "s", { b: "2" });
  await nextSecond();
  // A StatefulSet makes no new pod while its old one is not ready, which holds the deploy at its first moment.
  space.judge(({ metadata }) => metadata.labels.app === "statefulset" && "crashing");
  await expect.poll(async () => (await space.get("statefulsets/statefulset")).status.readyReplicas ?? 0).toBe(0);
  for (const { metadata, spec } of reading("b")) await space.patch(`${metadata.name}s/${metadata.name}`, { spec });
  await expect.poll(() => [...watch.named("waiting"), ...watch.named("restarted")]).toContain("statefulset");
  space.judge(undefined);
  await space.settle();
  await expect.poll(() => pass(space, env, "--dry-run")).toMatchObject(QUIET);
  expect(await revisions(space)).toEqual({ deployment: 2, statefulset: 2, daemonset: 2 });
  expect(watch.named("restarted")).toEqual([]);
});

test("a workload that is created while it runs is recorded at once, and restarted by its first rotation", async () => {
  const { space, env } = await installed(secret("s", { a: "1" }));
  const watch = startWatch(env, "--settle=0");
  await watch.ready();
  await create(space, reader("app"));
  await expect.poll(() => recordOf(space, "app")).toContain("secret/s");
  await space.settle();
  await rotate(space, "s", { a: "2" });
  await expect.poll(() => watch.named("restarted")).toEqual(["app"]);
});

test.each([
  ["a conflict", (space) => space.patch("deployments/app", { metadata: { labels: { any: "label" } } })],
  ["a refusal", (_, response) => response.writeHead(403).end()],
])("a rotation restarts a new workload whose first record met %s", async (_, obstruct) => {
  const { space, env } = await installed(secret("s", { a: "1" }), reader("app"));
  let patches = 0;
  const proxy = await space.proxy(async ({ method }, response) => {
    if (method !== "PATCH" || ++patches > 1) return false;
    await rotate(space, "s", { a: "2" });
    await obstruct(space, response);
    return response.writableEnded;
  });
  const watch = startWatch({ ...env, ...proxy.env }, "--settle=0");
  await expect.poll(() => recordOf(space, "app")).toContain(expectedStamp({ a: "2" }, KEY));
  await space.settle();
  expect(await revisions(space)).toEqual({ app: 2 });
  await expect.poll(() => watch.named("restarted")).toEqual(["app"]);
});

test("it asks for no Secret's data that nobody reads, and acts on what it missed when its version has expired", async () => {
  const { space, env } = await installed(secret("s", { a: "1" }), secret("unread", { a: "1" }), reader("app"));
  let silent;
  const proxy = await space.proxy(({ url }, response) => {
    if (silent || !/secrets\?.*watch=true/.test(url)) return false;
    (silent = response.writeHead(200)).flushHeaders();
    return true;
  });
  const watch = startWatch({ ...env, ...proxy.env }, "--settle=0");
  await watch.ready();
  await space.settle();
  await rotate(space, "s", { a: "2" });
  silent.end(`${JSON.stringify({ type: "ERROR", object: { kind: "Status", code: 410 } })}\n`);
  await expect.poll(() => watch.named("restarted")).toEqual(["app"]);
  const ofSecrets = proxy.requests.filter(({ url }) => url.includes("/secrets") && !url.endsWith("/secrets/s"));
  for (const { url, headers } of ofSecrets)
    expect([url, headers.accept]).toEqual([
      expect.stringMatching(/limit=1$|watch=true/),
      expect.stringContaining("Metadata"),
    ]);
});

test("it goes on with a token file that was replaced", async () => {
  const { space, env } = await installed(secret("s", { a: "1" }), reader("app"));
  const root = folder({ token: "about-to-run-out" });
  let isRevoked = false;
  const proxy = await space.proxy((request, response) => {
    if (!request.headers.authorization.includes("about-to")) return false;
    if (isRevoked) return response.writeHead(401).end();
    request.headers.authorization = `Bearer ${ADMIN_TOKEN}`;
    return false;
  });
  const KUBECONFIG = kubeconfigFile({ server: proxy.server }, { tokenFile: join(root, "token") }, space.name);
  const watch = startWatch({ ...env, KUBECONFIG }, "--settle=0");
  await watch.ready();
  write(root, { token: env.token });
  isRevoked = true;
  await rotate(space, "s", { a: "2" });
  await expect.poll(() => watch.named("restarted")).toEqual(["app"]);
  expect(watch.log().filter(({ level }) => level !== "info")).toEqual([]);
});

test("it does not fight another writer that keeps removing the record", async () => {
  const { space, env } = await installed(secret("s", { a: "1" }), reader("app"));
  const watch = startWatch(env);
  for (let round = 0; round < 3; round++) {
    await expect
      .poll(async () => (await space.get("deployments/app")).metadata.annotations)
      .toHaveProperty(["rollstamp/seen"]);
    await space.patch("deployments/app", { metadata: { annotations: { "rollstamp/seen": null } } });
  }
  await expect
    .poll(() => watch.log().map(({ message }) => message))
    .toContainEqual(expect.stringContaining("keeps being"));
  expect(watch.named("restarted")).toEqual([]);
});

test("200 seeded changes, with kills, two runs at once and a restart of the API server, leave no reader stale", async () => {
  const [secrets, keys] = [
    ["s0", "s1", "s2"],
    ["a", "b", "unread"],
  ];
  const apps = secrets.flatMap((source, index) =>
    ["a", "b", undefined].map((key, place) => {
      const kind = ["Deployment", "StatefulSet", "DaemonSet"][(index + place) % 3];
      return { name: `${source}-${key ?? "all"}`, kind, source, keys: key ? [key] : keys, changes: 0 };
    }),
  );
  const values = Object.fromEntries(secrets.map((name) => [name, { a: "0", b: "0", unread: "0" }]));
  const viewOf = (app) => app.keys.map((key) => values[app.source][key]).join();
  const appOf = ({ metadata }) => apps.find(({ name }) => name === metadata.labels.app);
  const space = await newSpace();
  // What each pod read when it started.
  const read = new Map();
  space.judge((pod) => void (read.has(pod.metadata.uid) || read.set(pod.metadata.uid, viewOf(appOf(pod)))));
  const env = await chartAccount(space);
  await create(
    space,
    ...secrets.map((name) => secret(name, values[name])),
    ...apps.map(({ name, kind, source, keys: [key, more] }) =>
      reader(name, {
        kind,
        container: more ? envFromSecret(source) : secretKey(source, key),
        spec: { revisionHistoryLimit: 999 },
      }),
    ),
  );
  await space.settle();
  const start = () => startWatch(env, "--settle=50ms", "--max-rolling=3");
  const runs = [start(), start()];
  await Promise.all(runs.map((run) => run.ready()));

  const step = fc.record({ source: fc.constantFrom(...secrets), key: fc.constantFrom(...keys), pause: fc.nat(120) });
  for (const [index, { source, key, pause }] of fc.sample(step, { numRuns: 200, seed: 14, unbiased: true }).entries()) {
    values[source][key] = `v${index}`;
    for (const app of apps) if (app.source === source && app.keys.includes(key)) app.changes++;
    // sync relies on a start being reported within the settle time, which is far shorter here than in a cluster.
    const withOldValue = new Set(read.keys());
    const unreported = async () =>
      (await space.pods()).filter((pod) => withOldValue.has(pod.metadata.uid) && !hasStarted(pod));
    await expect.poll(unreported).toEqual([]);
    await rotate(space, source, { [key]: `v${index}` });
    if (index % 30 === 15) runs.splice(index % 60 === 15 ? 0 : 1, 1, start())[0].child.kill("SIGKILL");
    if (index === 100) await space.plane.restartApiServer();
    await sleep(pause);
  }

  const stale = async () => (await space.pods()).filter((pod) => read.get(pod.metadata.uid) !== viewOf(appOf(pod)));
  await expect.poll(async () => (await stale()).map(({ metadata }) => metadata.name)).toEqual([]);
  await space.settle();
  await expect.poll(() => pass(space, env, "--dry-run")).toMatchObject(QUIET);
  expect(runs.map(({ child }) => child.exitCode)).toEqual([null, null]);
  const counts = await revisions(space);
  for (const { name, kind, changes } of apps) {
    // A generation counts also the templates that the controller never got to see. A Deployment's counts records too.
    const { generation } = (await space.get(`${kind.toLowerCase()}s/${name}`)).metadata;
    const restarts = (kind === "Deployment" ? counts[name] : generation) - 1;
    expect(restarts, name).toBeGreaterThan(0);
    expect(restarts, name).toBeLessThanOrEqual(changes);
  }
});
