// An API server that restarts opens its port, is silent for seconds, and then refuses valid accounts for a moment.
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Cluster, Outage } from "../../../src/cluster/client.js";
import { serve } from "../../support/serve.js";

const SECOND = 1000;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"] });
  return () => void vi.useRealTimers();
});

const pass = (seconds) => vi.setSystemTime(Date.now() + seconds * SECOND);
const drop = (response) => response.destroy();
const answer =
  (status, seconds = 0) =>
  (response) => {
    pass(seconds);
    response.writeHead(status).end("{}");
  };

/** A server that takes these steps, one for each request. Gives a function that asks it for a status. */
async function scripted(...steps) {
  const server = await serve((_, response) => steps.shift()(response));
  const context = { cluster: { server }, user: {}, namespace: "default" };
  const cluster = new Cluster({ requestTimeout: 600 * SECOND }, context);
  onTestFinished(() => cluster.close());
  return async () => (await cluster.request({ path: "/api" })).status;
}

test.each([401, 403])("%i is retried after an outage, however long the first answer took", async (status) => {
  const ask = await scripted(drop, answer(status, 20), answer(200));
  expect(await ask()).toBe(200);
});

test.each([401, 403])("%i after an outage is an outage too, if no time is left to retry", async (status) => {
  const ask = await scripted(drop, answer(status, 600));
  await expect(ask()).rejects.toThrow(Outage);
});

test("a request that timed out counts as an outage", async () => {
  const ask = await scripted(() => vi.advanceTimersByTime(600 * SECOND), answer(403), answer(200));
  vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
  await expect(ask()).rejects.toThrow("did not answer");
  vi.useFakeTimers({ toFake: ["Date"] });
  expect(await ask()).toBe(200);
});

test.each([
  ["without an outage", [answer(403)]],
  ["once the server has been back for 5 s", [drop, answer(403), answer(403, 5)]],
])("403 is final %s", async (_, steps) => {
  const ask = await scripted(...steps);
  expect(await ask()).toBe(403);
});
