import type { Bytes } from "./bytes.js";

/** What a device signs. Some plugins hash the text themselves, and others want the hash. */
export interface ClientData {
  text: string;
  /** The SHA-256 of the text's UTF-8. */
  hash: Bytes;
}

/** Apple's `DCAppAttestService`. Attestations and assertions are base64, and a failure is a `DeviceError`. */
export interface AttestDevice {
  isSupported(): Promise<boolean>;
  generateKey(): Promise<string>;
  attestKey(keyId: string, clientData: ClientData): Promise<string>;
  generateAssertion(keyId: string, clientData: ClientData): Promise<string>;
  /** A token of `DCDevice`, as base64. Not every plugin has one. */
  deviceCheckToken?(): Promise<string | undefined>;
}

/** The codes of `DCError`. */
export type DeviceErrorCode =
  | "unknownSystemFailure"
  | "featureUnsupported"
  | "invalidInput"
  | "invalidKey"
  | "serverUnavailable";

/** Any other error of a device counts as `unknownSystemFailure`. */
export class DeviceError extends Error {
  constructor(readonly code: DeviceErrorCode) {
    super(`App Attest failed with ${code}`);
  }
}

export function codeOf(error: unknown): DeviceErrorCode {
  return error instanceof DeviceError ? error.code : "unknownSystemFailure";
}
