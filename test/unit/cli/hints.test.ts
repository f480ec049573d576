import { expect, test } from "vitest";
import { folder, ok, read, rollstamp, ROOT, shell } from "../../support/run.js";

const SHOP = read(ROOT, "examples/shop.yaml");
const commandIn = (stderr) => /: (rollstamp stamp.*)$/m.exec(stderr)[1];

test.each([
  [["it's mine/shop.yaml", "--ignore", "secret/*", "-n", "shop"], {}],
  [["--target", "shop"], { ".rollstamp.yaml": `targets: [{name: shop, paths: ["it's mine"]}]` }],
])("the command that check %j advises makes it pass", async (args, files) => {
  const cwd = folder({ "it's mine/shop.yaml": SHOP, ...files });
  const { status, stderr } = await rollstamp(["check", ...args], { cwd });
  expect(status).toBe(1);
  await ok(shell(commandIn(stderr), { cwd }));
  expect(await rollstamp(["check", ...args], { cwd })).toMatchObject({ status: 0 });
});

test("for a stream, check advises a filter with the same settings", async () => {
  const args = ["check", "--ignore", "secret/db"];
  const { stderr } = await rollstamp(args, { input: SHOP });
  const input = await ok(shell(commandIn(stderr), { input: SHOP }));
  expect(await rollstamp(args, { input })).toMatchObject({ status: 0 });
});

test("a preview with /dev/null for input, as in CI, takes the config's targets", async () => {
  const cwd = folder({ ".rollstamp.yaml": "targets: [{name: a, paths: [shop.yaml]}]" }, "examples");
  expect((await shell("rollstamp stamp --diff < /dev/null", { cwd })).stdout).toContain("+++ b/shop.yaml");
});
