// Phones that install, relaunch, reinstall and make requests until standard input ends. Each request is a line of JSON.

import { setTimeout as sleep } from "node:timers/promises";
import { attestedFetch, debugDevice } from "../.build/client/dist/index.js";

const { ORIGIN: baseURL, APP_ID: appId, SECRET: secret, PHONES, SEED, SECONDS } = process.env;
let isOver = false;
process.stdin.on("end", () => {
  isOver = true;
});
process.stdin.resume();

/** Park and Miller's generator, since `Math.random` takes no seed. */
function generator(seed) {
  const modulus = 2 ** 31 - 1;
  let state = ((seed * 2654435761) % (modulus - 1)) + 1;
  return () => {
    state = (state * 48271) % modulus;
    return state / modulus;
  };
}

function newStorage() {
  const items = new Map();
  return { getItem: (name) => items.get(name) ?? null, setItem: (name, value) => items.set(name, value) };
}

function launch({ storage, keys }) {
  const onEvent = (event) => event === "sent_again" && console.log(JSON.stringify({ event }));
  return attestedFetch({ baseURL, storage, onEvent, device: debugDevice({ appId, secret, storage: keys }) });
}

async function request(api, name, isPayment) {
  const startedAt = Date.now() / 1000;
  const init = isPayment ? { method: "POST", body: "10", proof: "assertion" } : {};
  const response = await api(`${isPayment ? "/pay" : "/feed"}?request=${name}`, init);
  await response.arrayBuffer();
  const [result, advice] = ["App-Attest-Result", "App-Attest-Action"].map((header) => response.headers.get(header));
  console.log(JSON.stringify({ startedAt, endedAt: Date.now() / 1000, result, advice, isPayment }));
}

async function live(number) {
  const chance = generator(1000 * Number(SEED) + number);
  // Two thirds have the app from the start.
  await sleep(1000 * (chance() < 2 / 3 ? chance() : SECONDS * chance()));
  const phone = { storage: newStorage(), keys: newStorage() };
  let api = launch(phone);
  for (let count = 0; !isOver; count++) {
    await request(api, `${number}-${count}`, chance() < 0.3);
    await sleep(2000 * chance());
    // A reinstall loses everything, and a restore from a backup loses the keys.
    const fate = chance();
    if (fate < 0.02) phone.storage = newStorage();
    if (fate < 0.03) phone.keys = newStorage();
    if (fate < 0.15) api = launch(phone);
  }
}

await Promise.all(Array.from({ length: Number(PHONES) }, (_, number) => live(number)));
