// Many repositories keep an app's Kustomization in the folder that it applies. That does not make the app a cluster.
import { expect, test } from "vitest";
import { configMap, kustomization, reader, yaml } from "../../support/flux.js";
import { report, repository } from "../../support/run.js";

const lists = (...resources) => yaml({ resources });
const sync = (path) => yaml(kustomization("flux-system", path));
const app = (name) => ({
  [`apps/${name}/ks.yaml`]: yaml(kustomization(name, `./apps/${name}`)),
  [`apps/${name}/kustomization.yaml`]: lists("all.yaml"),
  [`apps/${name}/all.yaml`]: yaml(configMap(`shop/${name}`, { A: "one" }), reader(`shop/${name}`, name)),
});
const APPS = { ...app("web"), ...app("old"), "apps/kustomization.yaml": lists("web/ks.yaml") };
const PROD = {
  "clusters/prod/sync.yaml": sync("./clusters/prod"),
  "clusters/prod/kustomization.yaml": lists("sync.yaml", "../../apps"),
};

test.each([
  ["an app that is switched off", { ...APPS, ...PROD }, ["clusters/prod flux-system", "clusters/prod web"], []],
  [
    "clusters whose own Kustomization is not in the repository",
    {
      ...APPS,
      "clusters/a/kustomization.yaml": lists("../../apps"),
      "clusters/b/kustomization.yaml": lists("../../apps"),
    },
    ["clusters/a entry", "clusters/a web", "clusters/b entry", "clusters/b web"],
    [],
  ],
  [
    "a cluster that does not render",
    { ...APPS, ...PROD, "clusters/prod/kustomization.yaml": lists("sync.yaml", "../../apps", "absent.yaml") },
    [],
    ["flux-system"],
  ],
  [
    "a failed build of the whole repository hides no cluster, and adds none",
    {
      ...APPS,
      "mkdocs.yaml": "site_name: x",
      "broken/all.yaml": yaml(kustomization("flux-system", "./broken"), kustomization("everything", "./")),
      "home/root.yaml": yaml(kustomization("root", "./home")),
      "home/apps.yaml": yaml(kustomization("apps", "./apps")),
    },
    ["broken flux-system", "home root", "home apps", "home web"],
    ["everything"],
  ],
  [
    "a Kustomization that is applied by hand is an entry, also beside another cluster",
    {
      ...app("web"),
      "clusters/a/more.yaml": yaml(kustomization("more", "./more")),
      "more/all.yaml": yaml(configMap("shop/a", {})),
    },
    ["clusters/a entry", "clusters/a more", "apps/web web"],
    [],
  ],
])("%s", async (_, files, expected, notExamined) => {
  const { targets, unexamined } = await report(["targets", "--discover", "--offline"], {
    cwd: await repository(files),
  });
  expect(targets.map(({ cluster, deployer }) => `${cluster} ${deployer?.name ?? "entry"}`)).toEqual(expected);
  expect(unexamined.map(({ name }) => name)).toEqual(notExamined);
});
