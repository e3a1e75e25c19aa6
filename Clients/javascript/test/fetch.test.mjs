// The client in the places where a fetch is expected: under libraries, as the global one, and beside Capacitor's.

import assert from "node:assert/strict";
import test from "node:test";
import { attestedFetch } from "attestd-client";
import { eventually, nodeFetch, resultOf, World } from "./world.mjs";

const payment = { method: "POST", body: "10", proof: "assertion" };

function clientOf(world, changes = {}) {
  return attestedFetch({ baseURL: world.origin, device: world.phone, storage: world.storage, ...changes });
}

test.afterEach(() =>
  Object.assign(globalThis, { fetch: nodeFetch, CapacitorWebFetch: undefined, document: undefined }),
);

test("a Request is sent with its method, headers, body and options", async () => {
  const world = new World();
  const api = world.launch();
  const order = (more) => new Request(`${world.origin}/pay`, { method: "POST", body: "10", ...more });

  const asKy = await api(order({ headers: { "X-Cart": "7" }, credentials: "include" }), { proof: "assertion" });
  const { body, headers } = await asKy.json();
  assert.deepEqual([body, headers["x-cart"], world.sent.at(-1).credentials], ["10", "7", "include"]);
  assert.equal(resultOf(await api(Object.assign(order(), { proof: "assertion" }))), "verified");
  assert.equal(world.count("pay"), 2);

  assert.equal((await (await api(order(), { body: "11", method: undefined })).json()).body, "11");
  assert.equal(resultOf(await api(new Request(`${world.origin}/feed`))), "verified");
  await assert.rejects(api(order({ signal: AbortSignal.abort() })), { name: "AbortError" });
});

test("as the global fetch it proves the API's requests, and leaves all others alone", async () => {
  const world = new World();
  const others = [];
  globalThis.fetch = async (url, init) => {
    if (url.startsWith(world.origin)) return nodeFetch(url, init);
    others.push([url, init]);
    return new Response();
  };
  globalThis.fetch = clientOf(world);
  assert.equal(resultOf(await fetch(`${world.origin}/pay`, payment)), "verified");

  globalThis.document = { baseURI: "capacitor://localhost/app/" };
  for (const address of ["/logo.svg", "words.json", "data:,a", "https://other.example/a;b?c;d"]) await fetch(address);
  assert.deepEqual(others, [
    ["capacitor://localhost/logo.svg", {}],
    ["capacitor://localhost/app/words.json", {}],
    ["data:,a", {}],
    ["https://other.example/a;b?c;d", {}],
  ]);
});

test("another account's client takes the global place, and the earlier one signs nothing for it", async () => {
  const world = new World();
  globalThis.fetch = clientOf(world, { account: "a" });
  globalThis.fetch = clientOf(world, { account: "b" });
  const { headers } = await (await fetch(`${world.origin}/pay`, payment)).json();
  assert.equal(headers["attestd-subject"], `installation:${await fetch.installationId()}`);
});

test("the web view's own fetch is used where Capacitor has replaced it", async () => {
  const world = new World();
  Object.assign(globalThis, { CapacitorWebFetch: nodeFetch, fetch: async () => new Response("native") });
  const api = clientOf(world);
  assert.equal(resultOf(await api("/pay", payment)), "verified");
  assert.equal(await (await api("https://other.example/")).text(), "native");
});

test("a request ends at its signal although the fetch beneath ignores it", async () => {
  const world = new World();
  world.network = ({ name }, deliver) => (name === "feed" ? new Promise(() => {}) : deliver());
  const controller = new AbortController();
  const request = world.launch()("/feed", { signal: controller.signal });
  await eventually(() => world.count("feed") === 1);
  controller.abort();
  await assert.rejects(request, { name: "AbortError" });
});
