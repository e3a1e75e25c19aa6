// What the manual's examples import, as far as they use it. npm's packages are not installed.

declare const process: { env: { ATTESTD_DEBUG_SECRET: string } };

declare module "@expo/app-integrity" {
  export const isSupported: boolean;
  export function generateKeyAsync(): Promise<string>;
  export function attestKeyAsync(keyId: string, challenge: string): Promise<string>;
  export function generateAssertionAsync(keyId: string, challenge: string): Promise<string>;
}

declare module "@capgo/capacitor-app-attest" {
  type Platform = "ios" | "android" | "web";
  export const AppAttest: {
    isSupported(): Promise<{ isSupported: boolean; platform: Platform; format: string }>;
    prepare(options?: { cloudProjectNumber?: string }): Promise<{ keyId: string; platform: Platform }>;
    createAttestation(options: { keyId: string; challenge: string }): Promise<{ token: string; keyId: string }>;
    createAssertion(options: { keyId: string; payload: string }): Promise<{ token: string; keyId: string }>;
    getDeviceCheckToken(): Promise<{ token: string }>;
  };
}

declare module "@capacitor/preferences" {
  export const Preferences: {
    get(options: { key: string }): Promise<{ value: string | null }>;
    set(options: { key: string; value: string }): Promise<void>;
  };
}

declare module "@react-native-async-storage/async-storage" {
  const storage: {
    getItem(key: string, callback?: (error?: Error | null, result?: string | null) => void): Promise<string | null>;
    setItem(key: string, value: string, callback?: (error?: Error | null) => void): Promise<void>;
  };
  export default storage;
}

declare module "expo-crypto" {
  export enum CryptoDigestAlgorithm {
    SHA256 = "SHA-256",
  }
  export function digest(algorithm: CryptoDigestAlgorithm, data: BufferSource): Promise<ArrayBuffer>;
}

declare module "expo/fetch" {
  interface FetchRequestInit {
    body?: BodyInit;
    credentials?: RequestCredentials;
    headers?: HeadersInit;
    method?: string;
    signal?: AbortSignal;
    redirect?: RequestRedirect;
  }
  export function fetch(url: string, init?: FetchRequestInit): Promise<Response>;
}

declare module "firebase/app-check" {
  export function getToken(instance: object, forceRefresh?: boolean): Promise<{ readonly token: string }>;
}

declare module "*/firebase" {
  export const appCheck: object;
}
