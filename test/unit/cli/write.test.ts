import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configMap, envFrom, stream, workload } from "../../support/manifests.js";
import { folder, ok, read, rollstamp, ROOT, shell, snapshot } from "../../support/run.js";

const NAMES = ["a.yaml", "b.yaml", "c.yaml"];
const FILES = {
  "config.yaml": stream(configMap("c", { a: "x" })),
  ...Object.fromEntries(NAMES.map((name) => [name, stream(workload(name[0], { container: envFrom("c") }))])),
};
const isStamped = (cwd, name) => read(cwd, name).includes("configmap.rollstamp/c");
const writeAll = (cwd, env?) => rollstamp(["stamp", "-w", "."], { cwd, env });
const fault = (at, command) => ({
  NODE_OPTIONS: `--require "${join(ROOT, "test/support/fault-at.cjs")}"`,
  FAULT_AT: at,
  FAULT: command,
});

test("modes and links are kept, and an unchanged file is not touched", async () => {
  const cwd = folder(FILES);
  const elsewhere = folder({ "d.yaml": stream(workload("d", { container: envFrom("c") })) });
  fs.symlinkSync(join(elsewhere, "d.yaml"), join(cwd, "link.yaml"));
  fs.chmodSync(join(cwd, "a.yaml"), 0o640);
  fs.chmodSync(join(cwd, "b.yaml"), 0o755);
  const stat = (name) => fs.lstatSync(join(cwd, name));
  const { ino, mtimeMs } = stat("config.yaml");
  await ok(writeAll(cwd));
  expect([...NAMES, "link.yaml"].filter((name) => !isStamped(cwd, name))).toEqual([]);
  expect([stat("a.yaml").mode & 0o777, stat("b.yaml").mode & 0o777]).toEqual([0o640, 0o755]);
  expect(stat("link.yaml").isSymbolicLink()).toBe(true);
  expect(stat("config.yaml")).toMatchObject({ ino, mtimeMs });
});

test("one read-only file among many leaves all as they were", async () => {
  const cwd = folder(FILES);
  fs.chmodSync(join(cwd, "c.yaml"), 0o444);
  const stderr = expect.stringMatching(/^c\.yaml.*cannot-write.*read-only/);
  expect(await writeAll(cwd)).toMatchObject({ status: 2, stderr });
  expect(snapshot(cwd)).toEqual(FILES);
});

// A size limit makes the kernel cut a write short and then refuse it, as a full disk does, and needs no root.
test("running out of room in the last file leaves all as they were", async () => {
  const files = { ...FILES, "c.yaml": `${FILES["c.yaml"]}# ${"x".repeat(100_000)}\n` };
  const cwd = folder(files);
  const stderr = expect.stringMatching(/^c\.yaml[^\n]*cannot-write[^\n]*\n$/);
  expect(await shell("ulimit -f 50; rollstamp -w .", { cwd })).toMatchObject({ status: 2, stderr });
  expect(snapshot(cwd)).toEqual(files);
});

test.each([
  ["while the new files are prepared", "fsyncSync:1", []],
  ["while others are replaced", "renameSync:1", ["a.yaml", "b.yaml"]],
])("a file that changes %s keeps that change", async (_, at, stamped) => {
  const cwd = folder(FILES);
  const result = await writeAll(cwd, fault(at, "echo '# mine' >> c.yaml"));
  expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(/^c\.yaml.*file-changed/) });
  expect(read(cwd, "c.yaml")).toBe(`${FILES["c.yaml"]}# mine\n`);
  expect(NAMES.filter((name) => isStamped(cwd, name))).toEqual(stamped);
  expect(fs.readdirSync(cwd).sort()).toEqual(Object.keys(FILES).sort());
});

test.each(["fchmodSync:1", "fsyncSync:3", "renameSync:1", "renameSync:3"])(
  "a kill before %s leaves each file whole, and the next run finishes",
  async (at) => {
    const [cwd, undisturbed] = [folder(FILES), folder(FILES)];
    await ok(writeAll(undisturbed));
    expect((await writeAll(cwd, fault(at, "kill -9 $PID"))).status).toBeNull();
    for (const name of NAMES) expect([FILES[name], read(undisturbed, name)]).toContain(read(cwd, name));
    await ok(writeAll(cwd));
    expect(snapshot(cwd)).toMatchObject(snapshot(undisturbed));
  },
);
