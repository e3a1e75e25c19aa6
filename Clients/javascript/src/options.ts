import type { Bytes } from "./bytes.js";
import type { AttestDevice } from "./device.js";
import type { Quota } from "./quotas.js";

/** Where the key's identifier is kept between launches. AsyncStorage and `localStorage` fit as they are. */
export interface AttestStorage {
  getItem(name: string): Promise<string | null> | string | null;
  setItem(name: string, value: string): unknown;
}

/** A source of tokens for a client without App Attest. */
export interface Provider {
  /** The header that the provider names on the server. Leave it out for tokens that your backend has from `IssueToken`. */
  header?: string;
  /**
   * The token is used for `expiresIn` seconds, or for a minute. `forceRefresh` says that the server has refused the last
   * one. This must not use the `fetch` that it serves.
   */
  getToken(request: { installation?: string; forceRefresh: boolean }): Promise<{ token: string; expiresIn?: number }>;
}

/** Something that the client did or met. A later version may add events. */
export type AttestEvent =
  | "enrolled"
  | "not_admitted"
  | "enrolment_failed"
  | "key_lost"
  | "signing_failed"
  | "token_renewed"
  | "outage"
  | "sent_without_proof"
  | "sent_unsigned"
  | "denied"
  | "denied_for_now"
  | "refused"
  | "quota_exceeded"
  | "sent_again";

export interface Options {
  /** A path is appended to it, and proofs go only to its origin. */
  baseURL: string;
  storage: AttestStorage;
  device?: AttestDevice;
  /** It is used if there is no device, or if the device has no App Attest. */
  provider?: Provider;
  /** SHA-256. A device needs it where there is no WebCrypto, as in Hermes. */
  digest?: (data: Bytes) => Promise<ArrayBuffer | Uint8Array>;
  /** The account that is signed in, if the server takes it as the subject. Each account has its own key. */
  account?: string;
  /** The app's own headers, such as its authorization. They go on every request to the API, and on the client's own calls. */
  headers?: () => Promise<Record<string, string>> | Record<string, string>;
  /** The app's `device_path` on the server. */
  devicePath?: string;
  /** What the server's statistics call this release of the app. */
  clientVersion?: string;
  /** What sends each request, in place of the global `fetch`. It must obey `redirect: "manual"`. */
  fetch?: (url: string, init: WireInit) => Promise<Response>;
  onEvent?: (event: AttestEvent) => void;
}

/** It has no nulls, which `expo/fetch` does not take. */
export interface WireInit extends RequestInit {
  body?: BodyInit;
  signal?: AbortSignal;
}

export interface AttestedInit extends RequestInit {
  /** A token costs nothing for each request, and is the default. An assertion signs this very request. */
  proof?: "token" | "assertion";
  /** Set it for a request that has an idempotency key. It is true anyway for an idempotent method. */
  isSafeToRepeat?: boolean;
}

/** `address` is a path that starts with a slash, a whole URL or a `Request`. A denial is a response with status 403. */
export type AttestedFetch = (address: string | URL | Request, init?: AttestedInit) => Promise<Response>;

export interface AttestedClient extends AttestedFetch {
  /** The UUID by which support finds this installation, for a help screen. */
  installationId(): Promise<string | undefined>;
  /** Asks for all of the user's quotas, and spends nothing. It rejects if the server does not give them. */
  quotas(): Promise<Quota[]>;
  /** For your backend's calls of DeviceCheck. It is undefined where the device or its plugin has none. */
  deviceCheckToken(): Promise<string | undefined>;
}
