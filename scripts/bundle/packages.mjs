// What the bundle holds of other people's code, as licence notices and as a CycloneDX bill of materials.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// Packages whose published files hold a copy of others, which the bundler cannot see.
const EMBEDDED = { "jsonpath-plus": ["jsep", "@jsep-plugin/assignment", "@jsep-plugin/regex"] };
// For the packages that publish no licence file.
const LICENSES = fileURLToPath(new URL("licenses", import.meta.url));

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

function packageIn(folder) {
  const { name, version, license } = readJson(join(folder, "package.json"));
  const own = readdirSync(folder).find((entry) => /^(licen[cs]e|copying)/i.test(entry));
  const file = own ? join(folder, own) : join(LICENSES, `${name}.txt`);
  if (!existsSync(file)) throw new Error(`${name} has no licence file. Put its licence in ${file}.`);
  const embedded = (EMBEDDED[name] ?? []).flatMap((inner) => {
    const candidates = createRequire(join(folder, "package.json"))
      .resolve.paths(inner)
      .map((path) => join(path, inner));
    return packageIn(candidates.find(existsSync));
  });
  return [{ name, version, license, text: readFileSync(file, "utf8").replaceAll("\r", "").trim() }, ...embedded];
}

/** The packages that these module paths belong to, in order of name. */
export function packagesOf(modules) {
  const folders = new Set(modules.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const byId = new Map([...folders].flatMap(packageIn).map((each) => [`${each.name} ${each.version}`, each]));
  return [...byId.keys()].sort().map((id) => byId.get(id));
}

export function licenseNotices(packages) {
  const notices = packages.map(({ name, version, license, text }) => `${name} ${version} (${license})\n\n${text}\n`);
  return ["The bundle includes these packages.\n", ...notices].join(`\n${"-".repeat(80)}\n`);
}

export function component({ name, version, license }, type = "library") {
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  const licenses = [/\s/.test(license) ? { expression: license } : { license: { id: license } }];
  return { type, "bom-ref": purl, name, version, purl, licenses };
}

/** It has no time or serial number, so the same source gives the same bytes. */
export function billOfMaterials(packages) {
  const product = component(readJson("package.json"), "application");
  const components = packages.map((each) => component(each));
  const bill = {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: { component: product },
    components,
    dependencies: [{ ref: product.purl, dependsOn: components.map(({ purl }) => purl) }],
  };
  return `${JSON.stringify(bill, undefined, 2)}\n`;
}
