import { describe, expect, test } from "vitest";
import { runAction } from "../../support/action.js";
import { gitHub, TOKEN } from "../../support/github.js";
import { configMap, envFrom, stampsIn, stream, workload } from "../../support/manifests.js";
import { commit, edit, folder, git, read, repository, ROOT } from "../../support/run.js";

const SHOP = read(ROOT, "examples/shop.yaml");

test("check annotates the files, and sets the outputs and the summary though it fails", async () => {
  const { status, stdout, outputs, summary } = await runAction(
    { namespace: "shop" },
    { cwd: folder({ "a/shop.yaml": SHOP }) },
  );
  expect(status).toBe(1);
  expect(stdout).toMatch(/^::error .*file=a\/shop\.yaml,line=17\b/m);
  expect(outputs).toMatchObject({ changed: "true", count: "2" });
  expect(JSON.parse(outputs.workloads)[0]).toEqual({ kind: "Deployment", namespace: "shop", name: "web" });
  expect(summary).toMatch(/^\| `deployment\/web in shop` \|/m);
});

test("stamp edits the checkout, with the key and the further flags", async () => {
  const cwd = folder({ "my apps/shop.yaml": SHOP });
  const inputs = {
    command: "stamp",
    paths: "my apps",
    "secret-key": "0123456789abcdef",
    args: "--ignore 'configmap/*'",
  };
  expect(await runAction(inputs, { cwd })).toMatchObject({ status: 0, outputs: { count: "1" } });
  expect(stampsIn(read(cwd, "my apps/shop.yaml"))).toEqual({
    web: { "secret.rollstamp/db": "v1k-765816976a3f1236e8118b60767cc42b" },
    worker: {},
  });
});

test("kustomize and config are passed on", async () => {
  const cwd = folder({ "other.yaml": "optIn: true" }, "examples/kustomize");
  expect((await runAction({ kustomize: "prod" }, { cwd })).outputs.workloads).toContain("prod-web");
  expect(await runAction({ kustomize: "prod", config: "other.yaml" }, { cwd })).toMatchObject({
    status: 0,
    outputs: { changed: "false", count: "0", workloads: "[]" },
  });
});

test.each([{ command: "migrate" }, { paths: "absent" }, { command: "plan" }])(
  "%j is an error annotation",
  async (inputs) => {
    const result = await runAction(inputs, { cwd: folder({ "shop.yaml": SHOP }) });
    expect(result).toMatchObject({ status: 2, stdout: expect.stringMatching(/^::error[^\n]*\n$/), stderr: "" });
  },
);

describe("the base of a pull request", () => {
  const app = (name) => stream(configMap(name, { a: "old" }), workload(name, { container: envFrom(name) }));

  /** The pull request changes `mine`. After it was opened, someone else changed `theirs` on main. */
  async function origin() {
    const cwd = await repository({ "mine.yaml": app("mine"), "theirs.yaml": app("theirs") });
    const opened = (await git(cwd, "rev-parse", "HEAD")).trim();
    await git(cwd, "switch", "-qc", "change");
    edit(cwd, "mine.yaml", "old", "new");
    const head = await commit(cwd);
    await git(cwd, "switch", "-q", "main");
    edit(cwd, "theirs.yaml", "old", "new");
    const main = await commit(cwd);
    await git(cwd, "switch", "-qc", "merge");
    await git(cwd, "merge", "-q", "--no-edit", "change");
    const merge = (await git(cwd, "rev-parse", "HEAD")).trim();
    return async (cloneFlags, { base = opened, afterwards = (_) => undefined } = {}) => {
      const checkout = folder();
      await git(checkout, "clone", "-q", ...cloneFlags, `file://${cwd}`, ".");
      await afterwards(checkout);
      const event = { pull_request: { base: { sha: base === "main" ? main : base }, head: { sha: head } } };
      const { stdout, outputs } = await runAction(
        { command: "plan" },
        { cwd: checkout, event, env: { GITHUB_SHA: merge } },
      );
      return { stdout, restarts: JSON.parse(outputs.workloads).map(({ name }) => name) };
    };
  }

  test.each([
    ["the merge commit", ["-b", "merge"], {}],
    ["the merge commit alone", ["-b", "merge", "--depth=1"], {}],
    ["a commit on top of the merge", ["-b", "merge", "--depth=1"], { afterwards: commit }],
    ["the pull request's own branch", ["-b", "change"], { base: "main" }],
  ])("leaves out other people's commits, in a checkout of %s", async (_, cloneFlags, options) => {
    const { stdout, restarts } = await (await origin())(cloneFlags, options);
    expect(restarts).toEqual(["mine"]);
    expect(stdout).not.toContain("other people's");
  });

  test("a checkout of the branch's last commit alone gets a notice", async () => {
    const { stdout } = await (await origin())(["-b", "change", "--depth=1"], { base: "main" });
    expect(stdout).toMatch(/^::notice.*other people's/m);
  });
});

describe("the plan's comment", () => {
  async function pullRequest(server, manifests = SHOP) {
    const cwd = await repository({ "in.yaml": manifests });
    const event = { pull_request: { number: 7, base: { sha: await commit(cwd) } } };
    edit(cwd, "in.yaml", "info", "debug");
    const env = { GITHUB_API_URL: server.url, GITHUB_REPOSITORY: "example/shop" };
    const plan = (inputs?) =>
      runAction({ command: "plan", comment: "true", "github-token": TOKEN, ...inputs }, { cwd, event, env });
    return { cwd, plan };
  }
  const person = (id, body) => ({ id, body, user: { login: "example", type: "User" } });

  test("one comment is kept up to date, on whatever page it is", async () => {
    const server = await gitHub({ comments: Array.from({ length: 250 }, (_, id) => person(id, "looks good")) });
    const { cwd, plan } = await pullRequest(server);
    expect(await plan()).toMatchObject({
      status: 0,
      outputs: { count: "2" },
      summary: expect.stringContaining("+debug"),
    });
    await plan();
    edit(cwd, "in.yaml", "debug", "trace");
    await plan();
    expect(server.writes).toEqual(["POST", "PATCH"]);
    expect(server.comments.slice(250)).toMatchObject([{ body: expect.stringContaining("+trace") }]);
  });

  test("another key gets its own, and a person's copy of the comment is left alone", async () => {
    const server = await gitHub();
    const { plan } = await pullRequest(server);
    await plan();
    server.comments[0] = person(1, `${server.comments[0].body} I quote this`);
    await plan();
    await plan({ "comment-key": "prod" });
    expect(server.writes).toEqual(["POST", "POST", "POST"]);
  });

  test("a huge plan is cut to GitHub's limit", async () => {
    const readers = Array.from({ length: 3000 }, (_, n) => workload(`app-${n}`, { container: envFrom("c") }));
    const server = await gitHub();
    const { plan } = await pullRequest(server, stream(configMap("c", { a: "info" }), ...readers));
    const { status, summary } = await plan();
    expect([status, summary.length > 65_536]).toEqual([0, true]);
    expect(server.comments).toMatchObject([{ body: expect.stringContaining("3000 workloads") }]);
  });

  test("a fork's read-only token is a notice, and a wrong token an error", async () => {
    const { plan } = await pullRequest(await gitHub({ readOnly: true }));
    expect(await plan()).toMatchObject({ status: 0, stdout: expect.stringMatching(/^::notice.*fork/m) });
    expect(await plan({ "github-token": "wrong" })).toMatchObject({
      status: 2,
      stdout: expect.stringMatching(/^::error.*401/m),
    });
  });
});
