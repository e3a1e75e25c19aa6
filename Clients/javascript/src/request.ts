import { type Address, parseAddress } from "./address.js";
import { type Bytes, utf8 } from "./bytes.js";
import type { AttestedInit } from "./options.js";

const idempotentMethods = ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"];

/** A request of the app's, in a form that nothing changes between its signature and the wire. */
export interface AppRequest {
  address: Address;
  method: string;
  headers: Headers;
  body: BodyInit | undefined;
  isSafeToRepeat: boolean;
}

/** `instanceof` fails for a value from another frame, and for a class that the runtime lacks. */
function kindOf(body: unknown): string {
  return Object.prototype.toString.call(body).slice("[object ".length, -1);
}

/** What a `Request` says, under what `init` says. openapi-fetch puts the options that it does not know on the request. */
export async function initOfRequest(request: Request & AttestedInit, init: AttestedInit): Promise<AttestedInit> {
  const { method, headers, signal, cache, credentials, integrity, keepalive, mode, redirect, referrerPolicy } = request;
  const own = { method, headers, signal, cache, credentials, integrity, keepalive, mode, redirect, referrerPolicy };
  const given = Object.fromEntries(Object.entries(init).filter(([, value]) => value !== undefined));
  const hasOwnBody = !["GET", "HEAD"].includes(method) && !init.body;
  const body = hasOwnBody ? await request.arrayBuffer() : init.body;
  return { ...own, proof: request.proof, isSafeToRepeat: request.isSafeToRepeat, ...given, body };
}

export function appRequest(url: string, init: AttestedInit): AppRequest {
  const method = (init.method ?? "GET").toUpperCase();
  const headers = new Headers(init.headers);
  let body = init.body ?? undefined;
  if (body instanceof URLSearchParams) {
    body = body.toString();
    if (!headers.has("Content-Type")) headers.set("Content-Type", "application/x-www-form-urlencoded;charset=UTF-8");
  } else if (ArrayBuffer.isView(body)) {
    // It is copied, since the app may change its buffer while the request waits for a signature.
    body = new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice();
  } else if (kindOf(body) === "ArrayBuffer") {
    body = new Uint8Array(body as ArrayBuffer).slice();
  }
  const isSafeToRepeat = init.isSafeToRepeat === true || idempotentMethods.includes(method);
  return { address: parseAddress(url), method, headers, body, isSafeToRepeat };
}

/** `fetch` chooses the bytes of a `FormData` itself, a stream can be read only once, and React Native cannot read a `Blob`. */
export function canBeHashed({ body }: AppRequest): boolean {
  return body === undefined || typeof body === "string" || ArrayBuffer.isView(body) || "arrayBuffer" in Object(body);
}

export function isStream({ body }: AppRequest): boolean {
  return "getReader" in Object(body) || Symbol.asyncIterator in Object(body);
}

/** For a request that `canBeHashed`. */
export async function bytesOf({ body = "" }: AppRequest): Promise<Bytes> {
  if (typeof body === "string") return utf8(body);
  return ArrayBuffer.isView(body) ? (body as Bytes) : new Uint8Array(await (body as Blob).arrayBuffer());
}

/** The request that a redirect asks for, if the response is not to go to the app. A web view hides its redirects. */
export function redirected(request: AppRequest, { status, headers }: Response): AppRequest | undefined {
  const location = headers.get("Location");
  if (![301, 302, 303, 307, 308].includes(status) || location === null) return undefined;
  const destination = new URL(location, request.address.origin + request.address.target).href;
  if (!/^https?:/.test(destination)) return undefined;

  const next = { ...request, address: parseAddress(destination), headers: new Headers(request.headers) };
  if ((status === 303 && request.method !== "HEAD") || (status < 303 && request.method === "POST")) {
    Object.assign(next, { method: "GET", body: undefined, isSafeToRepeat: true });
    for (const name of ["Content-Type", "Content-Length"]) next.headers.delete(name);
  }
  if (next.address.origin !== request.address.origin) {
    for (const name of ["Authorization", "Cookie"]) next.headers.delete(name);
  }
  return isStream(next) ? undefined : next;
}
