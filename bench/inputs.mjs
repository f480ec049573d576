// Generated input for the benchmarks and the tests of scale.
const KINDS = ["Deployment", "StatefulSet", "DaemonSet"];

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const header = (apiVersion, kind, name, namespace) => `---
apiVersion: ${apiVersion}
kind: ${kind}
metadata:
  name: ${name}
  namespace: ${namespace}
  labels:
    app.kubernetes.io/name: ${name}
`;

export function configMap(name, lines, namespace = "shop") {
  return `${header("v1", "ConfigMap", name, namespace)}data:\n${lines.map((line) => `  ${line}\n`).join("")}`;
}

export function workload(name, source, { kind = "Deployment", namespace = "shop", more = "" } = {}) {
  return `${header("apps/v1", kind, name, namespace)}spec:
  selector:
    matchLabels:
      app: ${name}
  template:
    metadata:
      labels:
        app: ${name}
    spec:
      containers:
        - name: main
          image: example.com/${name}:1.0.0
          envFrom:
            - configMapRef:
                name: ${source}
${more}`;
}

/** A ConfigMap, a Secret, a Service and a workload that reads both: about 2 KB, nearly all of which matters. */
export function app(index, { namespaces = 50, kinds = KINDS } = {}) {
  const [name, namespace] = [`app-${index}`, `team-${index % namespaces}`];
  const settings = times(20, (line) => `  option_${line}: some value for ${index}`);
  const more = `            - secretRef:
                name: ${name}
          resources:
            requests: { cpu: 100m, memory: 128Mi }
          volumeMounts:
            - name: config
              mountPath: /etc/app
      volumes:
        - name: config
          configMap:
            name: ${name}
`;
  return [
    configMap(name, ["LOG_LEVEL: info", `SHARD: "${index}"`, "app.yaml: |", ...settings], namespace),
    `${header("v1", "Secret", name, namespace)}data:\n  token: ${btoa(`token of ${name}`)}\n`,
    `${header("v1", "Service", name, namespace)}spec:\n  clusterIP: None\n  selector:\n    app: ${name}\n`,
    workload(name, name, { kind: kinds[index % kinds.length], namespace, more }),
  ].join("");
}

/** A custom resource definition, which no pod reads. Most bytes of real charts are like it. */
export function definition(index, fields) {
  const field = (name) =>
    `            field${name}:\n              description: What this field means, at the length that such texts have.\n              type: string\n`;
  return `${header("apiextensions.k8s.io/v1", "CustomResourceDefinition", `kind${index}s.example.com`, "shop")}spec:
  versions:
    - schema:
        openAPIV3Schema:
          properties:
${times(fields, field).join("")}`;
}

const asItems = (stream) => stream.replace(/^(?!---$|$)/gm, "  ").replace(/^---\n {2}/gm, "- ");
export const asList = (stream) => `apiVersion: v1\nkind: List\nitems:\n${asItems(stream)}`;
const readers = (count) => times(count, (index) => workload(`app-${index}`, "shared"));
const keys = (count) => times(count, (index) => `key-${index}: value ${index}`);
const alone = (text) => ({ "all.yaml": text });

/** One source with `count` keys and as many readers. One more key holds `value`. */
export const wideSource = (count, value) =>
  configMap("shared", [`changed: ${value}`, ...keys(count)]) + readers(count).join("");

/** Shapes in which careless code takes quadratic time. Each gives its files at a share of its full size. */
export const CORNERS = {
  "one source of 1,000 keys, 5,000 readers": (share) =>
    alone(configMap("shared", keys(1000 * share)) + readers(5000 * share).join("")),
  "a List of 10,000 items": (share) => alone(asList(configMap("shared", keys(1)) + readers(10_000 * share).join(""))),
  "a source with 10,000 keys": (share) => alone(configMap("shared", keys(10_000 * share)) + readers(1)),
  "a 1 MiB value on one line": (share) =>
    alone(configMap("shared", [`key-0: ${"a b ".repeat(2 ** 18 * share)}c`]) + readers(1)),
  "10,000 files": (share) =>
    Object.fromEntries(
      [configMap("shared", keys(1)), ...readers(10_000 * share)].map((text, index) => [
        `${index % 100}/${index}.yaml`,
        text,
      ]),
    ),
};

/** Input past each of the limits. */
export const PAST_LIMITS = {
  "300 MiB of input": () => Buffer.alloc(300 * 2 ** 20, "#\n"),
  "a document of 17 MiB": () => `${workload("app", "c")}big: ${"x".repeat(17 * 2 ** 20)}\n`,
  "a million levels": () => `${workload("app", "c")}a: &a x\ndeep: ${"[".repeat(1e6)}${"]".repeat(1e6)}\n`,
  "aliases for ten billion nodes": () =>
    workload("app", "c") + times(10, (n) => `l${n}: &l${n} [${Array(10).fill(n ? `*l${n - 1}` : "x")}]\n`).join(""),
};
