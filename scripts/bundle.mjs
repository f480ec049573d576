// Builds dist/, which is committed: pre-commit, the Action and `npm install -g git+…` cannot build.
// With --check it writes nothing, and fails if dist/ is out of date. With --for-tests it writes build/dist/.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const COMMON = {
  absWorkingDir: process.cwd(),
  outdir: "dist",
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  legalComments: "none",
  metafile: true,
  write: false,
};
const COMMON_JS = { ...COMMON, format: "cjs", outExtension: { ".js": ".cjs" } };

// Large packages that most runs never use. Each gets a file of its own under dist/vendor.
// `unused` is a built-in that one loads at once, for a feature that we never use: it costs time, or Node warns of it.
const VENDORED = new Map([
  ["@kubernetes/client-node/dist/config.js", { file: "kubernetes", exports: "{ KubeConfig }", unused: "punycode" }],
  ["ajv", { file: "ajv", exports: "{ Ajv }" }],
  [
    "commander",
    {
      file: "commander",
      exports: "{ Command, CommanderError, InvalidArgumentError, Option }",
      unused: "node:child_process",
    },
  ],
  ["diff", { file: "diff", exports: "{ diffArrays }" }],
  ["globby", { file: "globby", exports: "{ globbySync }" }],
  ["re2js", { file: "re2js", exports: "{ RE2JS }" }],
  ["yaml", { file: "yaml", exports: "{ Composer, CST, isAlias, isMap, isScalar, isSeq, Lexer, Parser }" }],
]);

const vendorPaths = new Map([...VENDORED].map(([name, { file }]) => [name, `./vendor/${file}.cjs`]));

/** Stands in for a module and loads it on first use. esbuild's interop keeps a module's prototype. */
const standIn = (path) => `
  let loaded;
  const get = (_, key) => (key === "__esModule" ? undefined : (loaded ??= require("${path}"))[key]);
  module.exports = Object.create(new Proxy({}, { get }));`;

/** `paths` says where each of these modules is found when the bundle runs. */
function leaveOut(paths, { lazily }) {
  return {
    name: "leave-out",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./, namespace: "lazy" }, ({ path }) => ({ path, external: true }));
      onResolve({ filter: /^[^.]/ }, ({ path }) => {
        if (!paths.has(path)) return undefined;
        return { path: paths.get(path), ...(lazily ? { namespace: "lazy" } : { external: true }) };
      });
      onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({ contents: standIn(path) }));
    },
  };
}

const builds = await Promise.all([
  // Node starts one CommonJS file in a fraction of the time that it takes for a graph of ES modules.
  build({
    ...COMMON_JS,
    entryPoints: { cli: "src/cli/main.ts", action: "src/action/main.ts" },
    plugins: [leaveOut(vendorPaths, { lazily: true })],
  }),
  build({
    ...COMMON,
    entryPoints: { index: "src/index.ts" },
    format: "esm",
    splitting: true,
    chunkNames: "index-[hash]",
    plugins: [leaveOut(vendorPaths, { lazily: false })],
  }),
  ...[...VENDORED].map(([name, { file, exports, unused }]) =>
    build({
      ...COMMON_JS,
      stdin: { contents: `export ${exports} from "${name}";`, resolveDir: process.cwd() },
      outdir: undefined,
      outfile: `dist/vendor/${file}.cjs`,
      // Only ES modules can shed their unused parts. yaml publishes its own under the name of the browser.
      alias: { yaml: "./node_modules/yaml/browser/index.js" },
      plugins: unused ? [leaveOut(new Map([[unused, unused]]), { lazily: true })] : [],
    }),
  ),
]);
const outputFiles = builds.flatMap((each) => each.outputFiles);

function licenceNotices() {
  const used = builds
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.keys(inputs));
  const folders = new Set(used.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const file = readdirSync(folder).find((entry) => /^(licen[cs]e|copying)/i.test(entry));
    const text = file ? readFileSync(join(folder, file), "utf8").replaceAll("\r", "").trim() : "";
    return `${name} ${version} (${license})\n\n${text}\n`;
  });
  return ["The bundle includes these packages.\n", ...notices].join(`\n${"-".repeat(80)}\n`);
}

const forTests = process.argv.includes("--for-tests");
const [types] = forTests
  ? [""]
  : (await import("dts-bundle-generator")).generateDtsBundle([
      { filePath: "src/index.ts", output: { noBanner: true, exportReferencedTypes: false } },
    ]);
const files = new Map([
  ...outputFiles.map(({ path, text }) => [relative(".", path), text]),
  [join("dist", "index.d.ts"), types],
  [join("dist", "schema.json"), readFileSync("src/targets/schema.json", "utf8")],
  [join("dist", "THIRD-PARTY-LICENSES.txt"), licenceNotices()],
]);

if (process.argv.includes("--check")) {
  const present = readdirSync("dist", { recursive: true })
    .map((name) => join("dist", name))
    .filter((path) => /\.\w+$/.test(path));
  const stale = [...new Set([...files.keys(), ...present])].filter(
    (path) => !existsSync(path) || readFileSync(path, "utf8") !== files.get(path),
  );
  if (stale.length > 0) {
    console.error(`The bundle is out of date (${stale.join(", ")}). Run: npm run bundle`);
    process.exit(1);
  }
} else {
  const root = forTests ? "build" : ".";
  rmSync(join(root, "dist"), { recursive: true, force: true });
  for (const [name, text] of files) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
}
