// A StatefulSet `db` under a canary. Its pods crash on the config "bad".
import { expect } from "vitest";
import { configMap, envFrom, expectedStamp, stream, workload } from "./manifests.js";
import { start } from "./run.js";

export const HOLD = 2147483647;
const CONFIGS = ["one", "two", "three", "bad"];

export function manifests(config, spec = {}, annotations = { "rollstamp/canary": "true" }) {
  const options = { kind: "StatefulSet", annotations, container: envFrom("c"), spec: { replicas: 5, ...spec } };
  return stream(configMap("c", { a: config }), workload("db", options));
}

export const configOf = ({ metadata }) =>
  CONFIGS.find((a) => expectedStamp({ a }) === metadata.annotations["configmap.rollstamp/c"]);
export const crashIfBad = (pod) => configOf(pod) === "bad" && "crashing";
const isCrashing = ({ status }) => status.containerStatuses?.[0].state.waiting?.reason === "CrashLoopBackOff";
export const ordinalOf = ({ metadata }) => Number(metadata.name.slice("db-".length));

/** The pods that were made with this config, in order. */
export const madeWith = (space, config) => space.podHistory().filter((pod) => configOf(pod) === config);
export const running = async (space) => (await space.pods()).map(configOf);
export const partitionOf = async (space) =>
  (await space.get("statefulsets/db")).spec.updateStrategy.rollingUpdate.partition;
export const rollout = (space, ...args) => space.report(["rollout", "statefulset/db", ...args]);

export function startRollout(env) {
  const started = start("rollstamp", ["rollout", "statefulset/db"], { env });
  return { ...started, kill: () => started.child.kill("SIGKILL") && started.done };
}

export async function installed(space, spec?) {
  space.judge(crashIfBad);
  await space.deploy(manifests("one", spec));
  await space.settle();
  return space;
}

export async function untilMade(space, config, count = 1) {
  await expect.poll(() => madeWith(space, config).length).toBeGreaterThanOrEqual(count);
}

/** Lets a run reach the broken pod at its own pace, and only then runs out the clock. */
export async function failOn(space, config, count = 1) {
  const patient = startRollout(space.env);
  await untilMade(space, config, count);
  await patient.kill();
  // With no time left, a run reports what its first look shows.
  await expect.poll(async () => (await space.pods()).filter(isCrashing).map(configOf)).toContain(config);
  await space.untilObserved("statefulsets/db");
  const result = await rollout(space, "--update-watch-time=1ms");
  expect(result).toMatchObject({ status: 1, rollouts: [{ state: "Failed" }] });
  expect(await partitionOf(space)).toBe(HOLD);
  return result.rollouts[0];
}

export async function expectDone(space, config, replicas = 5) {
  expect(await rollout(space)).toMatchObject({ status: 0, rollouts: [{ state: "Done" }] });
  expect(await running(space)).toEqual(Array(replicas).fill(config));
  expect(await partitionOf(space)).toBe(HOLD);
}

export async function expectOneAtATime(space, config, ordinals = [4, 3, 2, 1, 0]) {
  await expect.poll(() => madeWith(space, config).map(ordinalOf)).toEqual(ordinals);
  expect(madeWith(space, config).flatMap(({ unreadyBeside }) => unreadyBeside)).toEqual([]);
}

/** The controller has seen the new template, and has replaced no pod. */
export async function expectHeld(space, config) {
  const seen = async () => {
    const { metadata, status } = await space.get("statefulsets/db");
    return status.observedGeneration === metadata.generation && status.currentRevision !== status.updateRevision;
  };
  await expect.poll(seen).toBe(true);
  expect(await running(space)).toEqual(Array(5).fill(config));
}
