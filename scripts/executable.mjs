// Builds build/rollstamp, which needs no Node: the bundle as bytecode, inside Bun's runtime.
// Usage: npm run executable [-- --target linux-arm64-musl] [--release]
// With --release it also fills build/release/ with all that goes into a release archive.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { component } from "./bundle/packages.mjs";
import { TOOLS } from "./install-tools.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const TARGETS = ["linux", "darwin", "windows"]
  .flatMap((system) => [`${system}-x64`, `${system}-arm64`])
  .concat("linux-x64-musl", "linux-arm64-musl");
const BUNDLE = "build/executable-source";
const BUN = JSON.parse(fs.readFileSync("scripts/compiler/package.json", "utf8")).devDependencies.bun;
const RUNTIME_NOTICE = `Bun ${BUN} (MIT)

The executable includes the Bun runtime, which links JavaScriptCore (LGPL-2.0) and other libraries. Their licences,
and how to link Bun with a changed JavaScriptCore, are at https://github.com/oven-sh/bun/blob/bun-v${BUN}/LICENSE.md.
rollstamp's own code is in dist/ of its repository, and \`bun dist/cli.cjs\` runs it on any build of Bun.
`;

const run = (program, args, options) => execFileSync(program, args, { stdio: ["ignore", 2, 2], ...options });

function thisMachine() {
  const isMusl = process.platform === "linux" && !process.report.getReport().header.glibcVersionRuntime;
  return `${process.platform.replace("win32", "windows")}-${process.arch}${isMusl ? "-musl" : ""}`;
}

/** Bun for a target, from the lock file and with its checksum checked. Bun's own download checks none of ours. */
function bunFor(target) {
  const [system, cpu, libc = "glibc"] = target.split("-");
  const prefix = join(TOOLS, `bun-${BUN}-${target}`);
  const name = system === "windows" ? "bun.exe" : "bun";
  const file = join(prefix, "node_modules/@oven", `bun-${target.replace("arm64", "aarch64")}`, "bin", name);
  if (fs.existsSync(join(prefix, ".complete"))) return file;
  fs.cpSync("scripts/compiler", prefix, { recursive: true });
  const platform = [`--os=${system.replace("windows", "win32")}`, `--cpu=${cpu}`, `--libc=${libc}`];
  const options = { cwd: prefix, shell: process.platform === "win32" };
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", ...platform], options);
  fs.writeFileSync(join(prefix, ".complete"), "");
  return file;
}

function compile(target, outfile) {
  run(bunFor(thisMachine()), [
    "build",
    join(BUNDLE, "cli.cjs"),
    "--compile",
    "--bytecode",
    // A chart is done before machine code would pay for its making, so only code that is ten times as hot gets any.
    "--compile-jit-policy=10",
    // Collects garbage sooner, which large input needs and small input does not notice.
    "--compile-exec-argv=--smol",
    // rollstamp runs in checkouts that it does not trust, and these files could make it run their code.
    ...["dotenv", "bunfig", "tsconfig", "package-json"].map((file) => `--no-compile-autoload-${file}`),
    `--target=bun-${target}`,
    `--compile-executable-path=${bunFor(target)}`,
    `--outfile=${outfile}`,
  ]);
}

function gatherRelease(executable) {
  const folder = "build/release";
  const read = (name) => fs.readFileSync(join(BUNDLE, name), "utf8");
  fs.rmSync(folder, { recursive: true, force: true });
  fs.cpSync("hosts/helm-executable", join(folder, "helm-plugin"), { recursive: true });
  fs.copyFileSync(join("build", executable), join(folder, executable));
  fs.copyFileSync("LICENSE", join(folder, "LICENSE"));
  const notices = `${read("THIRD-PARTY-LICENSES.txt")}\n${"-".repeat(80)}\n${RUNTIME_NOTICE}`;
  fs.writeFileSync(join(folder, "THIRD-PARTY-LICENSES.txt"), notices);
  const bill = JSON.parse(read("sbom.cdx.json"));
  const runtime = component({ name: "bun", version: BUN, license: "MIT AND LGPL-2.0-only" }, "platform");
  bill.components.push(runtime);
  bill.dependencies[0].dependsOn.push(runtime.purl);
  fs.writeFileSync(join(folder, "sbom.cdx.json"), `${JSON.stringify(bill, undefined, 2)}\n`);
}

const { values } = parseArgs({ options: { target: { type: "string" }, release: { type: "boolean" } } });
const target = values.target ?? thisMachine();
if (!TARGETS.includes(target)) {
  console.error(`There is no executable for ${target}. Pass --target with one of: ${TARGETS.join(", ")}.`);
  process.exit(2);
}
const executable = target.startsWith("windows") ? "rollstamp.exe" : "rollstamp";
run(process.execPath, ["scripts/bundle.mjs", "--into", BUNDLE]);
compile(target, join("build", executable));
if (values.release) gatherRelease(executable);
