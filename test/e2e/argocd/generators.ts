// Each generator gives the Applications that Argo CD gives, in both template syntaxes.
import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "../../support/arbitrary.js";
import { discoverIn } from "../../support/argocd-discovery.js";
import { application, argoRepository, REPO_URL } from "../../support/argocd.js";
import { configMap, object, secret, stream } from "../../support/manifests.js";
import { write } from "../../support/run.js";

const FILES = {
  "app/config.yaml": stream(configMap("config", {})),
  "envs/dev/config.json": '{"tier": "low", "size": 2500000, "more": {"list": [1.5, true], "none": null}}',
  "envs/Prod_EU/config.json": '{"tier": "high", "size": 3, "more": {"list": ["a"], "none": null}}',
  "envs/old/deep/config.json": '{"tier": "none", "size": 0, "more": {"list": [], "none": null}}',
  "envs/.hidden/note.txt": "",
  "teams.yaml": "- {team: a, members: [{id: x}, {id: z}]}\n- {team: b, members: [{id: w}]}\n",
};

const git = (fields) => ({ git: { repoURL: REPO_URL, revision: "HEAD", ...fields } });
const list = (...elements) => ({ list: { elements } });
const folders = (more?) => git({ directories: [{ path: "envs/old", exclude: true }, { path: "envs/*" }], ...more });
const files = (more?) => git({ files: [{ path: "envs/*/config.json" }], ...more });

/** `shown` is a list of templates, each of which becomes an annotation. */
function set(generators, name, shown = [], more = {}) {
  const annotations = Object.fromEntries(shown.map((template, index) => [`a${index}`, `<${template}>`]));
  const { spec } = application("", { path: "app" });
  const template = { metadata: { name, annotations }, spec };
  return object(
    "argoproj.io/v1alpha1",
    "ApplicationSet",
    "set",
    { spec: { generators, template, ...more } },
    { namespace: "argocd" },
  );
}
const goSet = (generators, name, shown?, more?) => set(generators, name, shown, { goTemplate: true, ...more });
const strict = { goTemplateOptions: ["missingkey=error"] };
const one = [list({ id: "a", text: "Feature/Some_Long..name-of a-branch", map: { k: "v", n: 3 }, items: ["x", "z"] })];

const CASES = {
  list: set([list({ id: "a", values: { k: "v" } }, { id: "b" })], "{{id}}", ["{{ values.k }}", "{{absent}}", "{{}}"]),
  "list, Go": goSet(one, "{{ .id }}", [
    "{{ .map.k | upper }} {{ .map.n }} {{ range $i, $x := .items }}{{ $i }}={{ $x }}{{ $.id }} {{ end }}",
    '{{ .absent }} {{ .absent.deeper.still }} {{ .absent.deeper | default "none" }} {{ (.map).k }} {{ 1.5 }}',
    "{{ normalize .text }} {{ .text | normalize | len }} {{ slugify .text }} {{ .text | slugify 20 }}",
    "{{ slugify 12 false .text }} {{ upper (slugify 5 .text) }} {{ .text | slugify 17 true | quote }}",
    '{{ toYaml .map }} {{ (fromYaml "a: b").a }} {{ fromYamlArray "[1]" }} {{ fromJson "[2]" }} {{ toJson .map }}',
    '{{- /* slugify }} .a.b */ -}} {{ "}} normalize .a.b" }} {{ `include` }} {{ dig "map" "k" "" . }}',
    '{{ define "t" }}{{ .k }}{{ end }}{{ template "t" .map }} {{ $v := semver "1.2.3" }}{{ $v.Minor }}',
  ]),
  "list, Go, missingkey=error": goSet(one, "{{ .id }}", ["{{ with .map }}{{ .k }}{{ $.map.n }}{{ end }}"], strict),
  directories: set([folders({ values: { v: "{{path[1]}}" } })], "{{path.basenameNormalized}}", [
    "{{path}} {{path.basename}} {{values.v}}",
  ]),
  "directories, Go": goSet([folders({ pathParamPrefix: "p" })], "{{ .p.path.basenameNormalized }}", ["{{ toJson . }}"]),
  files: set([files()], "{{tier}}", ["{{size}} {{more.list.0}} {{more.none}} {{path}} {{path.filename}} {{path[2]}}"]),
  "files, Go": goSet(
    [git({ files: [{ path: "envs/**.json" }, { path: "envs/old/*", exclude: true }], values: { v: "{{ .size }}" } })],
    "{{ .tier }}",
    ["{{ toJson . }}"],
  ),
  clusters: set([{ clusters: { values: { v: "{{name}}" } } }], "{{nameNormalized}}", [
    "{{server}} {{project}} {{metadata.labels.env}} {{metadata.annotations.note}} {{values.v}}",
  ]),
  "clusters, Go": goSet([{ clusters: { selector: { matchLabels: { env: "prod" } } } }], "{{ .nameNormalized }}", [
    '{{ toJson . }} {{ index .metadata.labels "absent" }} {{ .metadata.labels.absent }}',
  ]),
  "clusters as one list": goSet([{ clusters: { flatList: true } }], "all", ["{{ len .clusters }}"]),
  matrix: set(
    [
      {
        matrix: {
          generators: [list({ env: "dev" }, { env: "old" }), git({ files: [{ path: "envs/{{env}}/*.json" }] })],
        },
      },
    ],
    "{{env}}-{{tier}}",
    ["{{path}}"],
  ),
  "matrix, Go": goSet(
    [
      {
        matrix: {
          generators: [git({ files: [{ path: "teams.yaml" }] }), { list: { elementsYaml: "{{ toJson .members }}" } }],
        },
      },
    ],
    "{{ .team }}-{{ .id }}",
    ["{{ toJson . }}"],
  ),
  "a clash in a matrix, Go": goSet(
    [
      {
        matrix: { generators: [list({ m: { a: "first", e: "" } }), list({ m: { a: "second", b: "second", e: "x" } })] },
      },
    ],
    "app",
    ["{{ toJson . }}"],
  ),
  merge: set(
    [
      {
        merge: {
          mergeKeys: ["name"],
          generators: [
            { clusters: { values: { v: "base" } } },
            list({ name: "dev", "values.v": "own" }, { name: "x" }),
          ],
        },
      },
    ],
    "{{nameNormalized}}",
    ["{{values.v}}"],
  ),
  "a merge in a matrix, Go": goSet(
    [
      {
        matrix: {
          generators: [
            { merge: { mergeKeys: ["tier"], generators: [files(), list({ tier: "low", more: { own: 1 } })] } },
            list({ n: "a" }, { n: "b" }),
          ],
        },
      },
    ],
    "{{ .tier }}-{{ .n }}",
    ["{{ toJson .more }}"],
  ),
  selectors: goSet(
    [
      { ...files(), selector: { matchLabels: { "path.basename": "dev" } } },
      {
        ...files(),
        selector: {
          matchExpressions: [
            { key: "size", operator: "In", values: ["3"] },
            { key: "x", operator: "DoesNotExist" },
          ],
        },
      },
      {
        matrix: {
          generators: [
            {
              ...list({ tier: "a" }, { tier: "b" }),
              selector: { matchExpressions: [{ key: "tier", operator: "NotIn", values: ["a"] }] },
            },
            list({ k: "v" }),
          ],
        },
      },
    ],
    "{{ .tier }}",
  ),
  "a generator's own template": set(
    [
      {
        list: {
          elements: [{ id: "a" }],
          template: {
            metadata: { annotations: { own: "{{id}}" } },
            spec: { project: "", destination: { namespace: "own" } },
          },
        },
      },
      list({ id: "b" }),
    ],
    "{{id}}",
    ["shared"],
  ),
  templatePatch: goSet(one, "{{ .id }}", ["gone", "kept"], {
    templatePatch: `metadata: {annotations: {a0: null}}
spec:
  project: other
  source:
    directory:
      {{- range .items }}
      {{ if eq . "x" }}include{{ else }}exclude{{ end }}: {{ . }}-*
      {{- end }}
`,
  }),
};

const REFUSED = {
  "a missing key under missingkey=error": [
    goSet(one, "{{ .id }}", ["{{ .map.absent }}"], strict),
    'no entry for key "absent"',
  ],
  "the environment": [goSet(one, "{{ .id }}", ['{{ env "HOME" }}']), 'function "env" not defined'],
  "a function of Helm's": [goSet(one, "{{ .id }}", ['{{ tpl "a" . }}']), 'function "tpl" not defined'],
  "bad syntax": [goSet(one, "{{ .id }}", ["{{ if .id }}"]), "unexpected EOF"],
  "a clash in a matrix": [set([{ matrix: { generators: [list({ a: "x" }), list({ a: "z" })] } }], "app"), "two values"],
  "a repeated merge key": [
    set([{ merge: { mergeKeys: ["a"], generators: [list({ a: "x" }, { a: "x" }), list()] } }], "app"),
    "same mergeKeys",
  ],
};

const essentials = (applications) =>
  Object.fromEntries(
    applications.map(({ metadata, spec }) => [metadata.name, { annotations: metadata.annotations ?? {}, spec }]),
  );

const field = fc.constantFrom(
  ".text",
  ".map.k",
  ".map.n",
  ".absent",
  ".absent.deeper",
  "$.map.k",
  "(.map).k",
  '"a }} b"',
);
const text = field.map((each) => `(toString ${each})`);
const action = fc.oneof(
  field,
  fc
    .tuple(text, fc.constantFrom("normalize", "slugify", "slugify 7", "upper", "quote"))
    .map((parts) => parts.join(" | ")),
  fc.tuple(fc.nat(30), fc.boolean(), text).map((parts) => `upper (slugify ${parts.join(" ")})`),
  field.map((each) => `default "none" ${each}`),
);
const goTemplate = fc
  .array(
    fc.tuple(
      fc.constantFrom("", " ", "} ", ".a.b ", '"', "\n"),
      fc.constantFrom("{{", "{{ ", "{{- "),
      action,
      fc.constantFrom("}}", " }}", " -}}"),
    ),
    { minLength: 1, maxLength: 4 },
  )
  .map((parts) => parts.flat().join(""));
const plainTemplate = fc
  .array(fc.constantFrom("{{text}}", "{{ text }}", "{{absent}}", "{{{text}}}", "{{}}", "}", "}}", " ", "\n"))
  .map((parts) => parts.join(""));
const branchName = fc.string({ unit: fc.constantFrom(..."abZ09-._/ é"), maxLength: 70, size: "max" });

export function generators(argo) {
  let published;
  async function publish() {
    // Nothing connects to these clusters. Their addresses are the test's own API server.
    const clusters = [
      ["dev", "dev"],
      ["Prod EU", "prod"],
    ].map(([name, env]) => {
      const labels = { "argocd.argoproj.io/secret-type": "cluster", env };
      const data = { name, server: `${argo().plane.server}/${env}`, config: "{}", project: env };
      return secret(env, data, { namespace: "argocd", labels, annotations: { note: env } });
    });
    for (const each of clusters) await argo().plane.request("POST", "/api/v1/namespaces/argocd/secrets", each);
    const root = await argoRepository({ ...FILES, "clusters.yaml": stream(...clusters) });
    return { root, address: await argo().publish(root) };
  }

  async function both(each) {
    const { root, address } = await (published ??= publish());
    write(root, { "set.yaml": stream(each) });
    const generated = argo().generate(address, each);
    const [found] = await Promise.all([discoverIn(root), generated.catch(() => undefined)]);
    return { found, generated };
  }

  async function expectSame(each) {
    const { found, generated } = await both(each);
    expect([found.unexamined, found.diagnostics]).toEqual([[], []]);
    expect(await generated).not.toEqual([]);
    expect(essentials(found.targets.map(({ deployer }) => deployer.value))).toEqual(essentials(await generated));
  }

  test.each(Object.entries(CASES))("%s", (_, each) => expectSame(each));

  test.each(Object.entries(REFUSED))("both refuse %s", async (_, [each, complaint]) => {
    const { found, generated } = await both(each);
    await expect(generated).rejects.toThrow();
    expect(found.targets).toEqual([]);
    expect(found.diagnostics).toMatchObject([
      { code: "bad-deployer", file: "set.yaml", message: expect.stringContaining(complaint) },
    ]);
  });

  // Each run tries 20 templates on 10 sets of parameters.
  test.each([
    ["Go", goTemplate, goSet, "{{ .id }}", { map: { k: "v", n: 1e7 } }],
    ["plain", plainTemplate, set, "{{id}}", {}],
  ])("random %s templates", (_, template, build, name, more) => {
    const many = (arbitrary, length) => fc.array(arbitrary, { minLength: length, maxLength: length });
    const property = fc.asyncProperty(many(template, 20), many(branchName, 10), (templates, texts) =>
      expectSame(
        build([list(...texts.map((each, index) => ({ id: `n${index}`, text: each, ...more })))], name, templates),
      ),
    );
    return fc.assert(property, { ...seeded(0.001), endOnFailure: true });
  });
}
