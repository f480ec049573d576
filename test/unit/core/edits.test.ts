import { expect, test } from "vitest";
import { parse } from "yaml";
import { edited } from "../../support/edits.js";

const patch = { patch: "a: 1\nb: 2\n" };

test.each([
  ["an indented list", "k:\n  - a # one\n", ["a", "b"], "k:\n  - a # one\n  - b\n"],
  ["a list at its key's column", "k:\n- a\nz: 1\n", ["a", patch], "k:\n- a\n- patch: |\n    a: 1\n    b: 2\nz: 1\n"],
  ["wide dashes", "k:\n-   a: 1\n", [{ a: 1 }, { b: 1, c: 2 }], "k:\n-   a: 1\n-   b: 1\n    c: 2\n"],
  ["the start, above a comment", "k:\n  # about a\n  - a\n", ["b", "a"], "k:\n  - b\n  # about a\n  - a\n"],
  ["below an item's comment", "k:\n- a: 1\n  # b: 2\n# end\n", [{ a: 1 }, "c"], "k:\n- a: 1\n  # b: 2\n- c\n# end\n"],
  ["beside a changed item", "k:\n- a: 1 # mine\n  b: 1\n", ["c", { a: 1, b: 2 }], "k:\n- c\n- a: 1 # mine\n  b: 2\n"],
  ["a list that moves up", "k:\n- a\n- b # two\n", ["b", "c"], "k:\n- b # two\n- c\n"],
  ["an empty list", "k: [] # none\nz:\n- 1\n", ["a"], "k: # none\n- a\nz:\n- 1\n"],
  ["an empty list with a blank", "k: [ ]\n", ["a"], "k: [a ]\n"],
  ["a flow list", "k: [a, c]\n", ["a", "b", "c", "d"], "k: [a, b, c, d]\n"],
  ["a flow list of lines", "k: [\n  a, # one\n]\n", ["a", "b"], "k: [\n  a, # one\n  b,\n]\n"],
  ["JSON", '{"k":[1]}', [1, { a: "b" }], '{"k":[1,{"a":"b"}]}'],
  ["CRLF with no last line end", "k:\r\n- a", ["a", "b"], "k:\r\n- a\r\n- b"],
  ["an empty map", "k: {}\n", { list: ["a"] }, "k:\n  list:\n    - a\n"],
  ["a key with no value", "k:\n", ["a"], "k:\n  - a\n"],
  ["a text block", "k: | # mine\n     old\n", "a\nb\n", "k: | # mine\n     a\n     b\n"],
])("%s is edited in its own style, and edited back", (_, before, value, after) => {
  expect(edited(before, ["k"], value)).toBe(after);
  expect(edited(after, ["k"], parse(before).k)).toBe(before);
});

test("a new list follows the dashes of another document in the file", () => {
  expect(edited("a: 1\n---\nb:\n- 1\n", ["k"], ["a"])).toBe("a: 1\nk:\n- a\n---\nb:\n- 1\n");
});

test("text is quoted where a block would swallow a comment", () => {
  expect(edited("k: a\n    # deep\n", ["k"], "a\nb")).toBe('k: "a\\nb"\n    # deep\n');
});

test("an alias keeps its value when the item with its anchor goes", () => {
  expect(edited("k:\n- &x a\n- b\nz: *x\n", ["k"], ["b"])).toBe("k:\n- b\nz: a\n");
});
