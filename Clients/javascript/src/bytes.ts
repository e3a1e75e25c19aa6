/** From TypeScript 5.9 on, WebCrypto takes only `Uint8Array<ArrayBuffer>`, which older versions cannot spell. */
export type Bytes = ReturnType<typeof Uint8Array.of>;

export type Digest = (data: Bytes) => Promise<Bytes>;

export function utf8(text: string): Bytes {
  return new TextEncoder().encode(text);
}

export function hex(bytes: Iterable<number>): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function base64(bytes: Iterable<number>): string {
  return btoa(String.fromCharCode(...bytes));
}

export function hasWebCrypto(): boolean {
  return globalThis.crypto?.subtle !== undefined;
}

export async function sha256(data: Bytes): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", data));
}

export function randomUUID(): string {
  const digits = hex(globalThis.crypto?.getRandomValues?.(new Uint8Array(16)) ?? bytesWithoutWebCrypto());
  return digits.replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12})/, "$1-$2-4$3-8$4-$5");
}

/** The time is mixed in so that two phones whose generators have the same seed still differ. */
function bytesWithoutWebCrypto(): Uint8Array {
  const now = Date.now();
  return new Uint8Array(16).map((_, place) => (Math.random() * 256) ^ (now / 256 ** place));
}

/** A name for the storage. Some storages take only letters, digits, dots, hyphens and underscores. */
export function storageName(...parts: string[]): string {
  const escaped = parts.map((part) => part.replace(/[^A-Za-z0-9]+/g, (text) => `_${hex(utf8(text))}_`));
  return ["attestd", ...escaped].join(".");
}
