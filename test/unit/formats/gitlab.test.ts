import { expect, test } from "vitest";
import { codeQuality } from "../../../src/formats/gitlab.js";

const found = (more) => ({
  severity: "warning",
  code: "missing-source",
  message: "it is absent",
  hint: "add it",
  file: "apps/web.yaml",
  line: 7,
  column: 3,
  ...more,
});
const reportOf = (...diagnostics) => JSON.parse(codeQuality(diagnostics));

test("a finding has the fields that GitLab requires", () => {
  expect(reportOf(found({ severity: "error" }))).toEqual([
    {
      description: "it is absent; add it",
      check_name: "missing-source",
      fingerprint: expect.stringMatching(/^[\da-f]{64}$/),
      severity: "major",
      location: { path: "apps/web.yaml", lines: { begin: 7 } },
    },
  ]);
});

test("a fingerprint outlasts a move to another line, and no two findings share one", () => {
  const [first, second] = reportOf(found(), found({ line: 20 }));
  expect(reportOf(found({ line: 9 }))[0].fingerprint).toBe(first.fingerprint);
  expect(second.fingerprint).not.toBe(first.fingerprint);
});

test("a finding in a stream names the stream in its text, and points to the root", () => {
  expect(reportOf(found({ file: "<stdin>" }))).toMatchObject([
    { description: "<stdin>:7: it is absent; add it", severity: "minor", location: { path: "." } },
  ]);
});
