// The cases that the Swift client passes too. Tests/AttestClientTests/SharedCase.swift describes their steps.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, resultOf, World } from "./world.mjs";

const mishaps = {
  meetsAppleDown: ({ phone }) => phone.attestationErrors.push("serverUnavailable"),
  failsAttestation: ({ phone }) => phone.attestationErrors.push("unknownSystemFailure"),
  losesKeys: ({ phone }) => phone.keys.items.clear(),
  killsKey: ({ phone }) => phone.deadKeys.push(...phone.attestedKeys),
  locks: ({ storage }) => Object.assign(storage, { isLocked: true }),
  unlocks: ({ storage }) => Object.assign(storage, { isLocked: false }),
  isUnsupported: ({ phone }) => Object.assign(phone, { supports: false }),
};

class Run {
  rules = {};
  underWay = [];

  constructor(world) {
    this.world = world;
    world.network = (request, deliver) => this.carry(request, deliver);
    this.launch({});
  }

  launch({ timeout }) {
    this.api = this.world.launch({ headers: () => ({ "X-Session": "secret" }) }, timeout);
  }

  async take(step) {
    if (step.send) {
      const requests = Array.from({ length: step.times ?? 1 }, () => this.send(step));
      if (step.background) this.underWay.push(...requests);
      else await Promise.all(requests);
    }
    if (step.join) await Promise.all(this.underWay);
    if (step.network) this.rules = step.network;
    if (step.phone) mishaps[step.phone](this.world);
    if (step.pass) this.world.clock.pass(step.pass);
    if (step.relaunch) this.launch(step.relaunch);
    await this.check(step);
  }

  async check({ sent, attested, events, headersOf, are, installationOf, targetOf, is }) {
    const { world } = this;
    if (sent) {
      await eventually(() => Object.entries(sent).every(([name, count]) => world.count(name) >= count));
      // A request that should not be sent gets time to show.
      await sleep(50);
      assert.deepEqual(Object.fromEntries(Object.keys(sent).map((name) => [name, world.count(name)])), sent);
    }
    const keys = world.phone.attestedKeys;
    if (attested) assert.deepEqual({ calls: keys.length, keys: new Set(keys).size }, attested);
    if (events) assert.deepEqual(world.events.slice(-events.length), events);
    if (targetOf) assert.equal(world.sent.findLast(({ name }) => name === targetOf).url, world.origin + is);
    if (installationOf) {
      const { headers } = world.sent.findLast(({ name }) => name === installationOf);
      assert.equal(headers.get("App-Attest-Installation"), await this.api.session.installation.id());
    }
    if (headersOf) {
      const names = [...world.sent.findLast(({ name }) => name === headersOf).headers.keys()];
      assert.deepEqual(
        names.filter((name) => /^(app-attest-|x-session)/.test(name)),
        are,
      );
    }
  }

  async send({ send, proof, bytes, safeToRepeat, result, isTemporary }) {
    const [method, target] = send.split(" ");
    const init = { method, proof, body: bytes && "x".repeat(bytes), isSafeToRepeat: safeToRepeat };
    const response = await this.api(target, init).catch(() => undefined);
    assert.equal(response ? resultOf(response) : "error", result, send);
    if (isTemporary !== undefined) assert.equal(response.headers.has("Retry-After"), isTemporary, send);
  }

  async carry({ name, cache }, deliver) {
    await eventually(() => this.rules[name]?.fate !== "hold");
    const { fate, status, headers = {} } = this.rules[name] ?? {};
    if (!fate || (fate === "cached" && cache === "reload")) return deliver();
    if (status) {
      const filled = Object.entries(headers).map(([header, value]) => [
        header,
        value.replace("ORIGIN", this.world.origin),
      ]);
      return new Response(null, { status, headers: filled });
    }
    await (await deliver()).arrayBuffer();
    if (fate === "lose") throw new TypeError("the connection was lost");
    return deliver();
  }
}

for (const { name, counterWindow, steps } of JSON.parse(readFileSync(process.env.CASES))) {
  test(name, async (context) => {
    const run = new Run(new World(counterWindow));
    context.after(() => run.take({ network: {} }));
    for (const step of steps) await run.take(step);
  });
}
