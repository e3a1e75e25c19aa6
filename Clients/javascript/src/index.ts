import type { AttestedClient, AttestedFetch, Options } from "./options.js";
import { Session } from "./session.js";

export { type DebugDeviceOptions, debugDevice } from "./debug-device.js";
export { type AttestDevice, type ClientData, DeviceError, type DeviceErrorCode } from "./device.js";
export type {
  AttestEvent,
  AttestedClient,
  AttestedFetch,
  AttestedInit,
  AttestStorage,
  Options,
  Provider,
} from "./options.js";
export { capacitorDevice, expoDevice, reactNativeDevice } from "./plugins.js";
export { type Quota, quotasOf } from "./quotas.js";

/**
 * Makes a `fetch` that sends proof that a request comes from the genuine app. Keep one for each API and account.
 *
 * Trouble with App Attest never fails a request. The request goes without a proof, and the server's policy decides.
 */
export function attestedFetch(options: Options): AttestedClient {
  const session = new Session(options);
  session.prepare();
  const send: AttestedFetch = (address, init) => {
    const isGlobal = globalThis.fetch === send;
    return session.fetch(isGlobal ? withinThePage(address) : address, init);
  };
  session.transport.liesBeneath(send);
  return Object.assign(send, {
    installationId: () => session.installation.id(),
    quotas: () => session.quotas(),
    deviceCheckToken: () => session.installation.deviceCheckToken(),
  });
}

/** Whoever calls the global `fetch` with a path means the page's own site. */
function withinThePage(address: string | URL | Request): string | URL | Request {
  const base = globalThis.document?.baseURI;
  return base && typeof address === "string" ? new URL(address, base) : address;
}
