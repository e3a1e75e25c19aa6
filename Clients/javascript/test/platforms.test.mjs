// Stand-ins that hash and fail as each plugin does, a provider, and a runtime as bare as Hermes.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import test from "node:test";
import vm from "node:vm";
import { capacitorDevice, expoDevice, reactNativeDevice } from "attestd-client";
import { eventually, resultOf, servers, World } from "./world.mjs";

const payment = { method: "POST", body: "10", proof: "assertion" };
const sha256 = (data) => createHash("sha256").update(data).digest();
const hashed = (text) => ({ hash: sha256(text) });
const decoded = (base64) => ({ hash: Buffer.from(base64, "base64") });

const withCode = (code) => ({ code: `ERR_APP_INTEGRITY_${code.replace(/[A-Z]/g, "_$&").toUpperCase()}` });

function expo(phone, errorOf = withCode) {
  const fail = ({ code }) => Promise.reject(errorOf(code));
  return expoDevice({
    isSupported: true,
    generateKeyAsync: () => phone.generateKey(),
    attestKeyAsync: (keyId, text) => phone.attestKey(keyId, hashed(text)).catch(fail),
    generateAssertionAsync: (keyId, text) => phone.generateAssertion(keyId, hashed(text)).catch(fail),
  });
}

function expoWithoutCodes(phone) {
  const messages = { invalidKey: "Invalid key provided", serverUnavailable: "Server unavailable" };
  return expo(phone, (code) => new Error(`Call to function has been rejected.\n→ Caused by: ${messages[code]}`));
}

function reactNative(phone) {
  const fail = () => Promise.reject(new Error("no cause is given"));
  return reactNativeDevice({
    attestationSupported: async () => true,
    generateKeys: () => phone.generateKey(),
    attestKeys: (keyId, hash) => phone.attestKey(keyId, decoded(hash)).catch(fail),
    attestRequestData: (hash, keyId) => phone.generateAssertion(keyId, decoded(hash)).catch(fail),
  });
}

function capacitor(phone, platform = "ios") {
  const numbers = { invalidKey: 3, serverUnavailable: 4 };
  const fail = ({ code }) => Promise.reject(new Error(`(com.apple.devicecheck.error-Fehler ${numbers[code]}.)`));
  const wrap = (token) => ({ token });
  return capacitorDevice({
    isSupported: async () => ({ isSupported: true, platform }),
    getDeviceCheckToken: async () => wrap("dG9rZW4="),
    prepare: async () => ({ keyId: await phone.generateKey() }),
    createAttestation: ({ keyId, challenge }) => phone.attestKey(keyId, hashed(challenge)).then(wrap, fail),
    createAssertion: ({ keyId, payload }) => phone.generateAssertion(keyId, hashed(payload)).then(wrap, fail),
  });
}

for (const [adapt, namesCauses] of [
  [expo, true],
  [expoWithoutCodes, true],
  [capacitor, true],
  [reactNative, false],
]) {
  test(`${adapt.name} enrols through an outage of Apple, signs, and replaces a lost key`, async () => {
    const world = new World();
    const api = world.launch({ device: adapt(world.phone) });
    const pay = () => api("/pay", payment).then(resultOf);
    world.phone.attestationErrors.push("serverUnavailable");
    const waiting = pay();
    await eventually(() => world.events.includes("denied"));
    world.clock.pass(3);
    assert.equal(await waiting, "verified");
    assert.equal(new Set(world.phone.attestedKeys).size, namesCauses ? 1 : 2);
    world.phone.keys.items.clear();
    world.clock.pass(60);
    const results = [await pay(), await pay(), await pay()];
    assert.deepEqual(results, namesCauses ? Array(3).fill("verified") : ["denied", "verified", "verified"]);
  });
}

test("Android uses its provider, shares its token, and asks for a new one after a refusal", async () => {
  const world = new World();
  const refreshes = [];
  async function getToken({ installation, forceRefresh }) {
    refreshes.push(forceRefresh);
    if (!forceRefresh) return { token: "expired" };
    const body = JSON.stringify({ app: "demo", subject: `installation:${installation}`, provider: "web" });
    const init = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    return (await fetch(`${servers[64].api}/attestd.v1.TokenService/IssueToken`, init)).json();
  }
  const api = world.launch({ device: capacitor(world.phone, "android"), provider: { getToken } });
  const responses = await Promise.all(Array.from({ length: 5 }, () => api("/feed")));
  for (const response of responses) assert.equal((await response.json()).headers["attestd-provider"], "web");
  assert.equal(resultOf(await api("/pay", payment)), "denied");
  assert.deepEqual(refreshes, [false, true]);
  assert.equal(world.events.filter((event) => event === "sent_unsigned").length, 1);
  assert.deepEqual([world.count("pay"), world.count("admission")], [1, 0]);
});

test("a DeviceCheck token comes from a plugin that has one, on iOS", async () => {
  const world = new World();
  const tokenOf = (device) => world.launch({ device }).session.installation.deviceCheckToken();
  assert.equal(await tokenOf(capacitor(world.phone)), "dG9rZW4=");
  assert.equal(await tokenOf(capacitor(world.phone, "android")), undefined);
  assert.equal(await tokenOf(expo(world.phone)), undefined);
});

test("another issuer's token goes in its own header, also without storage", async () => {
  const world = new World();
  world.storage.isLocked = true;
  const provider = { header: "X-Firebase-AppCheck", getToken: async () => ({ token: "a.b.c" }) };
  await world.launch({ device: undefined, provider })("/feed", { proof: "assertion" });
  assert.deepEqual([...world.sent[0].headers], [["x-firebase-appcheck", "a.b.c"]]);
});

test("it needs no WebCrypto, URL or Buffer, only a digest", async () => {
  const context = vm.createContext({
    AbortController,
    Headers,
    TextEncoder,
    URLSearchParams,
    btoa,
    clearTimeout,
    fetch,
    setTimeout,
  });
  const modules = {};
  function load(name) {
    const file = new URL(`node_modules/attestd-client/dist/${name}`, import.meta.url);
    modules[name] ??= new vm.SourceTextModule(readFileSync(file, "utf8"), { context });
    return modules[name];
  }
  const index = load("./index.js");
  await index.link(load);
  await index.evaluate();

  const world = new World();
  const options = { baseURL: world.origin, device: expo(world.phone), storage: world.storage };
  assert.throws(() => index.namespace.attestedFetch(options), /pass digest, such as expo-crypto's/);
  const api = index.namespace.attestedFetch({ ...options, digest: async (data) => sha256(data) });
  assert.equal(resultOf(await api("/pay", payment)), "verified");
  const feed = await (await api("/feed")).json();
  assert.equal(feed.headers["attestd-subject"], `installation:${await api.installationId()}`);
});
