// The rule of `sync` at moments that a real cluster passes too quickly, and its stored format.
import { expect, test } from "vitest";
import { decide } from "../../../src/core/sync/decide.js";
import { readRecord, recordText } from "../../../src/core/sync/record.js";
import { lastWriteOf, podStarts } from "../../../src/core/sync/times.js";
import { snippet } from "../../support/run.js";

const NOW = Date.parse("2026-01-01T12:00:00Z");
const SETTLE = 10_000;
const ago = (seconds) => NOW - seconds * 1000;
const time = (seconds) => new Date(ago(seconds)).toISOString();
const OLD = { view: "old", keys: 2, reads: "all", stamp: "one" };
const started = (seconds, newest = seconds) => ({ pods: { earliest: ago(seconds), earliestOfNewest: ago(newest) } });

/** By default the view changed a minute ago, under pods that are an hour old. */
function decided({ live = {}, ...source } = {}, workload = {}) {
  const id = { kind: "Secret", namespace: "shop", name: "db" };
  const known = { id, name: "secret/db", recorded: OLD, stamp: "differs", lastWrite: ago(60) };
  const sources = [{ ...known, live: live && { ...OLD, view: "new", ...live }, ...source }];
  const decision = decide({ sources, isRolling: false, ...started(3600), ...workload }, SETTLE, NOW);
  return { ...decision, entry: decision.sources.get("secret/db") };
}

const RESTARTS = { action: "restart", entry: { view: "new", delivered: true } };
const RECORDS = { action: "none", entry: { view: "new" } };
const KEEPS = { action: "none", entry: OLD };
const waits = (until?) => ({ action: "wait", entry: OLD, until });
const producerMoved = { live: { stamp: "two" }, stamp: "opaque" };

test.each([
  ["a changed view restarts", decided(), RESTARTS],
  ["no record", decided({ recorded: undefined }), RECORDS],
  ["a source that cannot be read keeps its record", decided({ live: null }), KEEPS],
  ["so does one that is gone", decided({ isGone: true }), KEEPS],
  ["a stamp that has moved to match", decided({ live: { stamp: "two" }, stamp: "matches" }), RECORDS],
  ["a stamp that matches and has not moved", decided({ stamp: "matches" }), RESTARTS],
  ["a stamp that has moved and does not match", decided({ live: { stamp: "two" } }), RESTARTS],
  [
    "a deploy that removed the last key and the stamp",
    decided({ live: { keys: 0, stamp: undefined }, stamp: "matches" }),
    RECORDS,
  ],
  ["pods that started later", decided({}, started(59)), RECORDS],
  ["a tie in time", decided({}, started(60)), RESTARTS],
  ["pods that are not known", decided({}, { pods: undefined }), RESTARTS],
  ["no time of the last write", decided({ lastWrite: undefined }, started(1)), RESTARTS],
  ["a removed key has no time", decided({ live: { keys: 1 } }, started(30)), RESTARTS],
  ["but a watch has seen it go", decided({ live: { keys: 1 }, noticedAt: ago(40) }, started(30)), RECORDS],
  ["a deploy that reads fewer keys removed none", decided({ live: { keys: 1, reads: "one" } }, started(30)), RECORDS],
  ["a young change waits from the end of its second", decided({ lastWrite: ago(5) }), waits(NOW + 6000)],
  ["writes to other keys do not keep a watch waiting", decided({ lastWrite: ago(1), noticedAt: ago(10) }), RESTARTS],
  [
    "a producer's deploy whose new pods are in time",
    decided(producerMoved, { isRolling: true, ...started(3600, 30) }),
    waits(),
  ],
  ["one whose new pods were too early", decided(producerMoved, { isRolling: true, ...started(3600, 61) }), RESTARTS],
  ["a pause period counts from the change", decided({}, { pausePeriod: 90_000 }), waits(NOW + 31_000)],
  ["and from the first of several", decided({}, { pausePeriod: 90_000, pausedAt: ago(90) }), RESTARTS],
  [
    "a stamp that has just come ahead of its source",
    decided({ live: { view: "old", stamp: "two" }, noticedAt: ago(1) }),
    { ...KEEPS, until: NOW + 9000 },
  ],
  [
    "one whose source is late is recorded",
    decided({ live: { view: "old", stamp: "two" }, noticedAt: ago(10) }),
    { entry: { stamp: "two" } },
  ],
])("%s", (_, decision, expected) => {
  expect(decision).toMatchObject(expected);
});

test("a finished init container counts with its start, and a pod that is terminating does not count", () => {
  const containerStatuses = [{ state: { running: { startedAt: time(5) } } }];
  const initContainerStatuses = [{ state: { terminated: { exitCode: 0, startedAt: time(50) } } }];
  const leaving = { metadata: { deletionTimestamp: time(1) }, status: { initContainerStatuses } };
  expect(podStarts([{ status: { containerStatuses, initContainerStatuses } }]).earliest).toBe(ago(50));
  expect(podStarts([{ status: { containerStatuses } }, leaving]).earliest).toBe(ago(5));
});

test("the last write is that of a manager that owns data, also through stringData", () => {
  const entry = (field, seconds) => ({ time: time(seconds), fieldsV1: { [field]: {} } });
  const managedFields = [entry("f:data", 30), entry("f:stringData", 20), entry("f:metadata", 10)];
  expect(lastWriteOf({ metadata: { managedFields } })).toBe(ago(20));
  expect(lastWriteOf({ metadata: {} })).toBeUndefined();
});

test("the documented record opens whole, and one that cannot be read counts as none", () => {
  const stored = snippet("docs/sync.md", '"version": 1');
  const read = (text) => readRecord({ id: {}, annotations: { "rollstamp/seen": text } });
  expect(recordText(read(stored))).toBe(JSON.stringify(JSON.parse(stored)));
  for (const text of [stored.slice(0, 40), "[]", '"text"']) expect(read(text)).toBeUndefined();
});
