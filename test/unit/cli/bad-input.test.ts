import { describe, expect, test } from "vitest";
import { configMap, envFrom, stream, workload } from "../../support/manifests.js";
import { expectRefusal, READER, withSecret } from "../../support/refusal.js";
import { folder, report, rollstamp, shell, snapshot } from "../../support/run.js";

describe("a bad file gets one line with its place, shows no value, and nothing is written", () => {
  test.each([
    ["an open quote", withSecret('stringData:\n  p: "hunter2'), /^bad\.yaml:[67]:\d+: error\[bad-syntax\]/],
    ["a tab", withSecret("stringData:\n\tp: hunter2"), /^bad\.yaml:6:\d+: error\[bad-syntax\]/],
    ["a colon in a value", withSecret("stringData:\n  p: hunter2: x"), /^bad\.yaml:6:\d+: error\[bad-syntax\]/],
    ["a value read as an alias", withSecret("stringData:\n  p: *hunter2"), /^bad\.yaml:6:6: error\[bad-syntax\]/],
    ["a bad escape", withSecret('stringData:\n  p: "\\hunter2"'), /^bad\.yaml:6:\d+: error\[bad-syntax\]/],
    ["a bad block header", withSecret("stringData:\n  p: |hunter2"), /^bad\.yaml:6:\d+: error\[bad-syntax\]/],
    ["bad base64", withSecret("data:\n  p: hunter2!"), /^bad\.yaml:6:3: error\[bad-base64\]/],
    ["a number", withSecret("stringData:\n  p: 2718281"), /^bad\.yaml:6:3: error\[bad-value\]/],
    ["a boolean", withSecret("stringData:\n  p: yes"), /^bad\.yaml:6:3: error\[bad-value\]/],
    ["text for a map", withSecret("stringData: hunter2"), /^bad\.yaml:5:1: error\[bad-value\]/],
  ])("%s", async (_, content, pattern) => {
    const good = stream(configMap("c", { a: "x" }), workload("good", { container: envFrom("c") }));
    const cwd = folder({ "a-good.yaml": good, "bad.yaml": content });
    const before = snapshot(cwd);
    const result = await rollstamp(["stamp", "-w", "a-good.yaml", "bad.yaml"], { cwd });
    expectRefusal(result, pattern);
    expect(result.stderr).not.toMatch(/unter2|2718281/);
    expect(snapshot(cwd)).toEqual(before);
  });
});

test.each([
  [["stamp", "absent.yaml"], /absent\.yaml.*error\[cannot-read\]/],
  [["check", "absent/*.yaml"], /absent\/\*\.yaml/],
  [["stamp", "--wirte"], /error\[usage\].*--write/],
  [["stamp", "-w", "-"], /error\[usage\]/],
  [["stamp", "--kinds", "deploymnet"], /deployment/i],
  [["check", "--format", "xml"], /error\[usage\].*json/],
  [["stamp", "--ignore", "tls"], /error\[usage\]/],
  [["stamp", "--secret-key-file", "absent"], /absent/],
  [["plan"], /error\[usage\].*--base/],
  [["verify", "--wait", "soon"], /error\[usage\]/],
])("%j is refused", async (args, pattern) => {
  expectRefusal(await rollstamp(args, { input: READER }), pattern);
});

test.each([
  ["Markdown fence", `\`\`\`yaml\n${READER.slice("---\n".length)}\`\`\`\n`],
  ["// comments", `// a note\n${JSON.stringify(workload("app"), null, 2)}`],
  ["Markdown fence", `${READER}\`\`\`\n`],
  ["// comments", `// a note\n${JSON.stringify(workload("app"))}`],
  ["no-break space", withSecret("stringData:\n  a: '{{x}}'\n  p:\u00a0x")],
  ["no-break space", withSecret("stringData:\u00a0\n  p: x")],
  ["no-break space", withSecret("stringData:\n  p:\u00a0x")],
  ["no-break space", READER.replace("name: app", "name:\u00a0app")],
  ["needs quotes", withSecret("stringData:\n  a: |\n    // js\n    end\n  p: x: z")],
  ["no-break space", READER.replace("apiVersion: ", "apiVersion:\u00a0")],
])("a slip in pasting is named: %s", async (cause, input) => {
  expectRefusal(await rollstamp([], { input }), cause);
});

test.each(["", "\n  \n"])("empty standard input %j is an error unless allowed", async (input) => {
  expectRefusal(await rollstamp([], { input }), /error\[no-input\].*--allow-empty/);
  expect(await rollstamp(["--allow-empty"], { input })).toMatchObject({ status: 0, stdout: input });
});

test("a failure under --format json is a report too", async () => {
  expect(await report(["check"], { input: withSecret("data:\n  p: x!") })).toMatchObject({
    status: 2,
    diagnostics: [{ severity: "error", code: "bad-base64", file: "<stdin>", line: 6 }],
  });
});

test("output that cannot be written fails the run", async () => {
  const { status, stderr } = await shell("rollstamp -q > /dev/full", { input: READER });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^[^\n]*cannot-write[^\n]*\n$/)]);
});
