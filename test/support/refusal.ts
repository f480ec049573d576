import { expect } from "vitest";
import { envFromSecret, stream, workload } from "./manifests.js";

export const READER = stream(workload("app", { container: envFromSecret("s") }));
export const withSecret = (body) => `apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n${body}\n${READER}`;

export function expectRefusal({ status, stdout, stderr }, pattern) {
  expect(stderr).toMatch(pattern);
  expect(stderr).toMatch(/^[^\n]+; [^\n]+\n$/);
  expect([status, stdout]).toEqual([2, ""]);
}
