import { ESLint } from "eslint";
import { expect, test } from "vitest";
import { ROOT } from "../../support/run.js";

const linter = new ESLint({ cwd: ROOT });

test.each([
  ["src/core/graph/graph.ts", 'import "node:fs";'],
  ["src/core/graph/graph.ts", 'import "../edits/edit.js";'],
  ["src/core/graph/graph.ts", 'import "yaml";'],
  ["src/core/pipeline.ts", 'import "../io/files.js";'],
  ["src/core/canary/decide.ts", "Date.now();"],
  ["src/formats/text.ts", "void process.env;"],
  ["src/commands/check.ts", 'import "../hosts/flags.js";'],
])("the linter keeps %s from %s", async (filePath, text) => {
  const [{ messages }] = await linter.lintText(text, { filePath });
  expect(messages).toContainEqual(expect.objectContaining({ ruleId: expect.stringMatching(/^no-restricted-/) }));
});
