// The action pay has a quota of 1,000 a year, and one for life.

import assert from "node:assert/strict";
import test from "node:test";
import { quotasOf } from "attestd-client";
import { World } from "./world.mjs";

const payment = { method: "POST", proof: "assertion" };

test("what is left is read from a response and from the call, and outlasts the key", async () => {
  const world = new World();
  const api = world.launch();
  const [daily, ever] = quotasOf(await api("/pay", payment));
  assert.deepEqual([daily.name, daily.limit, daily.remaining], ["own", 1000, 999]);
  assert(daily.resetsIn > 0);
  assert.deepEqual(ever, { name: "ever", limit: 2 ** 50, remaining: 2 ** 50 - 1, resetsIn: undefined });
  assert.deepEqual(quotasOf(await api("/feed")), []);

  world.phone.keys.items.clear();
  world.clock.pass(60);
  assert.equal(quotasOf(await api("/pay", payment))[0].remaining, 998);
  assert.equal(world.count("enrol"), 2);
  const listed = await api.session.quotas();
  assert.deepEqual([listed[0].remaining, listed[1]], [998, { ...ever, remaining: ever.remaining - 1 }]);
  assert(listed[0].resetsIn > 0);
});

test("the call rejects if the server does not answer it", async () => {
  const world = new World();
  world.phone.supports = false;
  await assert.rejects(world.launch().session.quotas(), /403/);
});
