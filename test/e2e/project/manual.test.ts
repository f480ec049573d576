import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { helmEnvironment } from "../../support/helm.js";
import { codeBlocks, folder, ok, read, ROOT, shell, snippet } from "../../support/run.js";

const PAGES = ["README.md", "CONTRIBUTING.md", ...fs.readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];

function checkout() {
  const cwd = folder();
  for (const name of ["examples", "dist"]) fs.cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  return cwd;
}

// The other pages' commands need a host, a repository or a cluster, and run in those tests.
const offline = ["README.md", "docs/commands.md", "docs/security.md", "docs/from-helm-checksums.md"]
  .flatMap(codeBlocks)
  .filter(({ language, text }) => language === "sh" && !text.startsWith("npm"))
  .map(({ text }) => text.replace(" | kubectl apply -f -", "").trim());

test.each(offline)("%s", async (script) => {
  const { status, stdout, stderr } = await shell(script, { cwd: checkout(), env: await helmEnvironment(4) });
  expect(status, stderr).toBe(script.startsWith("rollstamp check") ? 1 : 0);
  expect(stdout + stderr).toMatch(/rollstamp\/|deployment\/|stamped/);
});

test("the README's before and after is real", async () => {
  const after = snippet("README.md", "+      annotations:").replace(/^./gm, "");
  const stamped = await ok(shell(snippet("README.md", "dist/cli.cjs"), { cwd: ROOT }));
  expect(stamped.replace(/^ {2}selector:\n.*\n.*\n/gm, "")).toContain(after);
});

test("the shell recomputes a stamp in a mounted folder", async () => {
  const cwd = folder({ LOG_LEVEL: "info", "app.yaml": "port: 8080\n" });
  expect(await ok(shell(snippet("docs/stamp-format.md", "sha256sum"), { cwd }))).toBe(
    "9b288878beb4945a058bbf1f87348994\n",
  );
});

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const anchorsOf = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(ROOT, page).matchAll(/\]\((?!https:)([^#)]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const file = path ? join(ROOT, dirname(page), path) : join(ROOT, page);
    return !fs.existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("every diagnostic code is in the manual", () => {
  const codes = [...read(ROOT, "src/core/diagnostic.ts").matchAll(/^ +\| "([a-z0-9-]+)"/gm)].map(([, code]) => code);
  expect(codes).toContain("missing-source");
  expect(codes.filter((code) => !read(ROOT, "docs/diagnostics.md").includes(`\`${code}\``))).toEqual([]);
});

test("the Helm plugin has the package's version", () => {
  expect(parse(read(ROOT, "hosts/helm/plugin.yaml")).version).toBe(JSON.parse(read(ROOT, "package.json")).version);
});
