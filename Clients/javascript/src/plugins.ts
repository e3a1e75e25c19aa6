// Adapters for the native plugins. Each takes its plugin as an argument, so that the package depends on none.

import { base64 } from "./bytes.js";
import { type AttestDevice, DeviceError, type DeviceErrorCode } from "./device.js";

/** In the order of their numbers in `DCError`. */
const appleCodes: DeviceErrorCode[] = [
  "unknownSystemFailure",
  "featureUnsupported",
  "invalidInput",
  "invalidKey",
  "serverUnavailable",
];

/** Expo's codes, and its messages, which are all that some versions pass on. */
const expoErrors: [RegExp, DeviceErrorCode][] = [
  [/FEATURE_UNSUPPORTED|This feature is not supported/, "featureUnsupported"],
  [/INVALID_INPUT|Invalid input provided/, "invalidInput"],
  [/INVALID_KEY|Invalid key provided/, "invalidKey"],
  [/SERVER_UNAVAILABLE|Server unavailable/, "serverUnavailable"],
];

/** Apple's description is in the user's language, but always has the domain and the number. */
function translate(error: { code?: string; message?: string } | undefined): never {
  const text = `${error?.code} ${error?.message}`;
  const expoCode = expoErrors.find(([pattern]) => pattern.test(text))?.[1];
  const number = /com\.apple\.devicecheck\.error\D*(\d+)/.exec(text)?.[1];
  throw new DeviceError(expoCode ?? appleCodes[Number(number)] ?? "unknownSystemFailure");
}

interface ExpoPlugin {
  isSupported: boolean;
  generateKeyAsync(): Promise<string>;
  attestKeyAsync(keyId: string, challenge: string): Promise<string>;
  generateAssertionAsync(keyId: string, challenge: string): Promise<string>;
}

/** For `@expo/app-integrity`, which hashes the text. Use it on iOS only, since it claims support on Android too. */
export function expoDevice(plugin: ExpoPlugin): AttestDevice {
  if (typeof plugin.generateKeyAsync !== "function") {
    throw new TypeError("expoDevice needs a version of @expo/app-integrity that has generateKeyAsync");
  }
  return {
    isSupported: async () => plugin.isSupported,
    generateKey: () => plugin.generateKeyAsync().catch(translate),
    attestKey: (keyId, { text }) => plugin.attestKeyAsync(keyId, text).catch(translate),
    generateAssertion: (keyId, { text }) => plugin.generateAssertionAsync(keyId, text).catch(translate),
  };
}

interface ReactNativePlugin {
  attestationSupported(): Promise<boolean>;
  generateKeys(): Promise<string>;
  attestKeys(keyId: string, hash: string): Promise<string>;
  attestRequestData(hash: string, keyId: string): Promise<string>;
}

/** For `react-native-ios-appattest`, which takes the hash as base64, and takes it first for an assertion. */
export function reactNativeDevice(plugin: ReactNativePlugin): AttestDevice {
  return {
    isSupported: () => plugin.attestationSupported(),
    generateKey: () => plugin.generateKeys().catch(translate),
    attestKey: (keyId, { hash }) => plugin.attestKeys(keyId, base64(hash)).catch(translate),
    generateAssertion: (keyId, { hash }) => plugin.attestRequestData(base64(hash), keyId).catch(translate),
  };
}

interface CapacitorPlugin {
  isSupported(): Promise<{ isSupported: boolean; platform: string }>;
  prepare(): Promise<{ keyId: string }>;
  createAttestation(options: { keyId: string; challenge: string }): Promise<{ token: string }>;
  createAssertion(options: { keyId: string; payload: string }): Promise<{ token: string }>;
  getDeviceCheckToken?(): Promise<{ token: string }>;
}

/** For `@capgo/capacitor-app-attest`, which hashes the text. What it makes on Android is no App Attest, and is not used. */
export function capacitorDevice(plugin: CapacitorPlugin): AttestDevice {
  return {
    isSupported: () => plugin.isSupported().then(({ isSupported, platform }) => isSupported && platform === "ios"),
    generateKey: () => plugin.prepare().then(({ keyId }) => keyId, translate),
    attestKey: (keyId, { text }) =>
      plugin.createAttestation({ keyId, challenge: text }).then(({ token }) => token, translate),
    generateAssertion: (keyId, { text }) =>
      plugin.createAssertion({ keyId, payload: text }).then(({ token }) => token, translate),
    deviceCheckToken: async () => plugin.getDeviceCheckToken?.().then(({ token }) => token, translate),
  };
}
