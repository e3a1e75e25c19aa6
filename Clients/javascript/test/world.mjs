// A phone, a clock and a network in front of the gateway that Tests/Interop/test_javascript_client.py has started.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { DeviceError, debugDevice } from "attestd-client";
import { Session } from "./node_modules/attestd-client/dist/session.js";

/** The origins of the gateways, by their app's counter_window, and the secret of each. */
export const servers = JSON.parse(process.env.SERVERS);
export const nodeFetch = fetch;
export const appId = "ABCDE12345.com.example.demo";

export async function eventually(condition) {
  const deadline = Date.now() + 30_000;
  while (!condition()) {
    assert(Date.now() < deadline, "it never happened");
    await sleep(5);
  }
}

export function resultOf(response) {
  return response.headers.get("App-Attest-Result");
}

export class Storage {
  items = new Map();
  isLocked = false;

  async getItem(name) {
    if (this.isLocked) throw new Error("locked");
    return this.items.get(name) ?? null;
  }

  async setItem(name, value) {
    if (this.isLocked) throw new Error("locked");
    assert.match(name, /^[\w.-]+$/);
    this.items.set(name, value);
  }
}

/** It moves only when a test moves it. */
class Clock {
  time = 1_800_000_000;
  timers = new Set();

  now() {
    return this.time;
  }

  after(seconds, call) {
    const timer = { at: this.time + seconds, call };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  pass(seconds) {
    this.time += seconds;
    for (const timer of this.timers) if (timer.at <= this.time && this.timers.delete(timer)) timer.call();
  }
}

/** A debug device with the faults of a real one. */
class Phone {
  supports = true;
  attestationErrors = [];
  attestedKeys = [];
  deadKeys = [];
  keys = new Storage();

  constructor(secret) {
    this.device = debugDevice({ appId, secret, storage: this.keys });
  }

  async isSupported() {
    return this.supports;
  }

  generateKey() {
    return this.device.generateKey();
  }

  async attestKey(keyId, clientData) {
    this.attestedKeys.push(keyId);
    if (this.attestationErrors.length > 0) throw new DeviceError(this.attestationErrors.shift());
    return this.device.attestKey(keyId, clientData);
  }

  async generateAssertion(keyId, clientData) {
    if (this.deadKeys.includes(keyId)) throw new DeviceError("unknownSystemFailure");
    return this.device.generateAssertion(keyId, clientData);
  }
}

export class World {
  storage = new Storage();
  clock = new Clock();
  events = [];
  /** What the phone sent. A request's name is the last segment of its path. */
  sent = [];
  /** It stands between the phone and the gateway, which it reaches through its second argument. */
  network = (_, deliver) => deliver();

  constructor(counterWindow = 64) {
    this.origin = servers[counterWindow].origin;
    this.phone = new Phone(servers[counterWindow].secret);
  }

  launch(changes = {}, timeout = 60) {
    const options = {
      baseURL: this.origin,
      device: this.phone,
      storage: this.storage,
      fetch: (url, init) => this.send(url, init),
      onEvent: (event) => this.events.push(event),
    };
    const session = new Session({ ...options, ...changes }, this.clock, timeout);
    return Object.assign((address, init) => session.fetch(address, init), { session });
  }

  count(name) {
    return this.sent.filter((request) => request.name === name).length;
  }

  send(url, init) {
    const request = { ...init, url, name: new URL(url).pathname.split("/").pop(), headers: new Headers(init.headers) };
    this.sent.push(request);
    return this.network(request, () => {
      assert.equal(new URL(url).origin, this.origin);
      return nodeFetch(url, init);
    });
  }
}
