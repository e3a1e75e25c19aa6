// A Node site that attestd protects through its HTTP front. It needs no package.
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";

// For an attestd on another host, use node:https, so that the token does not travel in the clear.
const attestd = process.env.ATTESTD_URL ?? "http://127.0.0.1:8471";
const callerToken = process.env.ATTESTD_TOKEN ?? "CALLER-TOKEN";
// Without attestd, nothing is served. Set WHEN_DOWN=serve only while you are in shadow mode.
// An overload is no outage: attestd then still answers, with a verdict.
const serveWhenDown = process.env.WHEN_DOWN === "serve";
const maxBodySize = 1 << 20;

const protect = (action, handler) => async (request, response, body) => {
  const headers = { "attestd-caller": callerToken, "x-forwarded-method": request.method, "x-forwarded-uri": request.url };
  for (const name of ["installation", "assertion", "key-id", "challenge", "token", "unsupported", "client"]) {
    headers[`app-attest-${name}`] = request.headers[`app-attest-${name}`] ?? "";
  }
  headers["x-firebase-appcheck"] = request.headers["x-firebase-appcheck"] ?? "";
  const options = { method: "POST", headers, signal: AbortSignal.timeout(2000) };
  const question = http.request(`${attestd}/v1/demo/check/${action}`, options).end(body);
  const [decision] = await once(question, "response").catch(() => []);
  const text = decision && (await buffer(decision));
  if (!decision?.headers["app-attest-result"]) {
    const isDown = !decision || decision.statusCode === 503;
    if (isDown) return serveWhenDown ? handler(request, response, body) : response.writeHead(503).end();
    console.error(`attestd refused the question: ${decision.statusCode} ${text}`);
    return response.writeHead(500).end();
  }
  for (const [name, value] of Object.entries(decision.headers)) {
    if (/^(app-attest-|retry-after|ratelimit|cache-control|content-type)/.test(name)) response.setHeader(name, value);
  }
  if (decision.statusCode !== 204) return response.writeHead(decision.statusCode).end(text);
  // A handler finds the verdict here, and in attestd-charge what to settle.
  request.attestd = decision.headers;
  return handler(request, response, body);
};

function serve(request, response) {
  response.end(JSON.stringify({ verified: request.attestd?.["attestd-verified"] === "true" }));
}

// attestd answers the app's own calls, so this is reached only when it is down.
function unanswered(request, response) {
  response.writeHead(503).end();
}

const routes = new Map([
  ["feed", protect("feed", serve)],
  ["pay", protect("pay", serve)],
  ["app-attest", protect("", unanswered)],
]);

async function route(request, response) {
  const handler = routes.get(request.url.split(/[/?]/)[1]);
  if (!handler) return response.writeHead(404).end();
  const pieces = [];
  let size = 0;
  for await (const piece of request) {
    size += piece.length;
    if (size <= maxBodySize) pieces.push(piece);
  }
  if (size > maxBodySize) return response.writeHead(413).end();
  return handler(request, response, Buffer.concat(pieces));
}

http
  .createServer((request, response) => route(request, response).catch((error) => response.destroy(error)))
  .listen(process.env.PORT ?? 8080, "127.0.0.1");
