// A phone that asks each of its arguments, and shows what it has left. Its storage is a file, so it is the same phone each time.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { attestedFetch, debugDevice } from "attestd-client";

const storage = {
  getItem: (name) => (existsSync(name) ? readFileSync(name, "utf8") : null),
  setItem: (name, value) => writeFileSync(name, value, { mode: 0o600 }),
};
const device = debugDevice({ appId: "ABCDE12345.com.example.demo", secret: process.env.ATTESTD_DEBUG_SECRET, storage });
const api = attestedFetch({ baseURL: "http://127.0.0.1:8080", device, storage });

async function ask(question) {
  process.stdout.write(`> ${question}\n `);
  const response = await api("/chat", { method: "POST", body: question });
  if (response.status === 429) {
    const wait = response.headers.get("Retry-After");
    return console.log(` 429: the allowance is used up.${wait ? ` Come back in ${Math.ceil(wait / 60)} minutes.` : ""}`);
  }
  if (!response.ok) return console.log(` ${response.status}: the request was not served.`);
  for await (const events of response.body.pipeThrough(new TextDecoderStream())) {
    for (const [, word] of events.matchAll(/^data: (.*)$/gm)) process.stdout.write(` ${word}`);
  }
  const [daily] = await api.quotas();
  console.log(`\n  (${daily.remaining} of ${daily.limit} words are left)`);
}

for (const question of process.argv.slice(2)) await ask(question);
console.log(`This installation is ${await api.installationId()}`);
