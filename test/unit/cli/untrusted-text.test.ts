import { describe, expect, test } from "vitest";
import {
  base64,
  configMap,
  envFrom,
  envFromSecret,
  object,
  secret,
  stream,
  workload,
} from "../../support/manifests.js";
import { folder, rollstamp } from "../../support/run.js";

const withFormats = (command, formats) => formats.map((format) => [...command, `--format=${format}`]);
const REPORTS = [
  ...withFormats(["check"], ["text", "json", "markdown", "github", "sarif"]),
  ...withFormats(["graph"], ["text", "json", "mermaid"]),
  ...withFormats(["plan", "--base=old"], ["text", "json", "markdown"]),
  ["stamp", "--diff"],
  ["stamp", "--patch"],
  ["stamp", "-w"],
];

async function shown(args, files) {
  const { status, stdout, stderr } = await rollstamp([...args, "new"], { cwd: folder(files) });
  expect(status, stderr).toBeLessThan(2);
  return stdout + stderr;
}

describe("no Secret value is shown", () => {
  // The workload's template comes last, so that a diff's context would reach into the Secret.
  const reader = `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: app}\nspec: {template: {spec: {containers: [${JSON.stringify(
    { envFrom: [{ secretRef: { name: "s" } }, { secretRef: { name: "t" } }, { configMapRef: { name: "c" } }] },
  )}]}}}\n`;
  const side = (name, value) => ({
    [`${name}/app.yaml`]: `${reader}---\nstringData: {p: ${value}}\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n`,
    [`${name}/config.yaml`]: stream(configMap("c", { url: `postgres://app:${value}@db` })),
    [`${name}/one-line.json`]: JSON.stringify({
      apiVersion: "v1",
      kind: "List",
      items: [
        object("v1", "Secret", "t", { data: { p: base64(value) } }),
        workload("other", { container: envFromSecret("t") }),
      ],
    }),
  });
  const files = { ...side("old", "old-sesame"), ...side("new", "new-sesame") };

  test.each(REPORTS)("%s %s %s", async (...args) => {
    const text = await shown(args, files);
    expect(text).toContain("app");
    for (const value of ["sesame", base64("old-sesame"), base64("new-sesame")]) expect(text).not.toContain(value);
  });
});

describe("text from a manifest stays text", () => {
  const ODD = 'a|b`c"]\n::error::x\n# [l](http://example.com) <img src=x> ```\x1b[31m\x9b2J\r\u202e';
  const side = (name, value) => ({
    [`${name}/in.json`]: JSON.stringify({
      apiVersion: "v1",
      kind: "List",
      items: [
        configMap("c", { [ODD]: value + ODD }),
        secret(`s${ODD}`, { a: "x" }),
        workload(ODD, { container: { envFrom: [...envFrom("c").envFrom, ...envFrom(ODD).envFrom] } }),
      ],
    }).replaceAll("\x9b", "\\u009b"),
  });
  const files = { ...side("old", "1"), ...side("new", "2") };

  test.each(REPORTS)("%s %s %s starts no escape sequence or workflow command", async (...args) => {
    const text = await shown(args, files);
    for (const control of ["\x1b", "\x9b", "\r"]) expect(text).not.toContain(control);
    expect(text).not.toMatch(/^\s*::error::x/m);
  });

  test.each([[["check"]], [["plan", "--base=old"]]])("%j in Markdown has it only inside code", async (command) => {
    const { stdout } = await rollstamp([...command, "--format=markdown", "new"], { cwd: folder(files) });
    expect(stdout).toContain("example");
    const prose = stdout
      .replace(/^ *(`{3,})\w*\n[^]*?^ *\1$/gm, "")
      .replace(/(?<![`\\])(`+)(?!`).*?(?<!`)\1(?!`)/g, "");
    expect(prose).not.toMatch(/(?<!\\)<img|(?<!\\)\]\(http|^# /m);
  });

  test("in Mermaid it cannot end its label", async () => {
    const { stdout } = await rollstamp(["graph", "--format=mermaid", "new"], { cwd: folder(files) });
    expect(stdout).toContain("example");
    expect(stdout.replace(/"[^"\n<`]*"/g, "")).not.toMatch(/img|error|example/);
  });
});
