import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

// Data flows one way. Each list is in the order in which its entries may import: only from those before them.
const CORE_STAGES = ["documents", "objects", "graph", "stamps", "edits", "pipeline", "live", "canary", "reports"];
const IMPURE = ["node:*", "!node:crypto", "!node:buffer", "!node:path", "globby", "ajv", "commander", "@kubernetes/*"];

const folders = (names) => names.flatMap((name) => [`../**/${name}/*`, `./${name}/*`, `../${name}.js`]);

function forbid(files, group) {
  return {
    files,
    rules: { "no-restricted-imports": ["error", { patterns: [{ group, message: "See docs/architecture.md." }] }] },
  };
}

const outsideCore = [...IMPURE, ...folders(["formats", "io", "cluster", "commands", "hosts"])];

export default defineConfig(
  { ignores: ["build", "dist", "fixtures"] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.cjs"], rules: { "@typescript-eslint/no-require-imports": "off" } },
  {
    files: ["src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "no-console": "error",
    },
  },
  forbid(["src/core/*.ts"], [...outsideCore, "yaml"]),
  ...CORE_STAGES.map((stage, index) =>
    forbid(
      [`src/core/${stage}/**`, `src/core/${stage}.ts`],
      [...outsideCore, ...folders(CORE_STAGES.slice(index + 1)), ...(stage === "documents" ? [] : ["yaml"])],
    ),
  ),
  forbid(["src/formats/**"], [...IMPURE, "yaml", ...folders(["io", "cluster", "commands", "hosts"])]),
  forbid(["src/io/**"], ["yaml", ...folders(["formats", "cluster", "commands", "hosts"])]),
  forbid(["src/cluster/**"], ["yaml", ...folders(["formats", "io", "commands", "hosts"])]),
  forbid(["src/commands/**"], ["yaml", ...folders(["hosts"])]),
  {
    files: ["src/core/**", "src/formats/**"],
    rules: {
      "no-restricted-globals": ["error", "process", "fetch", "setTimeout", "performance"],
      "no-restricted-properties": [
        "error",
        { object: "Date", property: "now" },
        { object: "Math", property: "random" },
      ],
    },
  },
);
