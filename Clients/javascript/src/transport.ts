import type { Options, WireInit } from "./options.js";
import { untilAborted } from "./waiting.js";

type Fetch = (url: string, init: WireInit) => Promise<Response>;

/** What each client sends through, so that no client signs another's requests again once that is the global `fetch`. */
const wires = new WeakMap<object, Fetch>();

/** The `fetch` beneath a client. It is chosen at the start, since the client may take the global one's place. */
export class Transport {
  private readonly usual: Fetch;
  private readonly wire: Fetch;

  constructor(options: Options) {
    this.usual = options.fetch ?? globalThis.fetch;
    // Capacitor's HTTP plugin replaces `fetch` with one that rewrites JSON and follows every redirect.
    const { CapacitorWebFetch } = globalThis as { CapacitorWebFetch?: Fetch };
    this.wire = options.fetch ?? CapacitorWebFetch ?? wires.get(this.usual) ?? this.usual;
  }

  liesBeneath(client: object): void {
    wires.set(client, this.wire);
  }

  /** For a request that is not for the API, and goes as if there were no client. */
  passOn(url: string, init: RequestInit): Promise<Response> {
    return this.usual.call(undefined, url, init as WireInit);
  }

  /** `fetch` would carry a proof to wherever a redirect leads, so it follows none. Not every `fetch` obeys a signal. */
  send(url: string, init: RequestInit): Promise<Response> {
    const redirect = init.redirect === "error" ? "error" : "manual";
    const signal = init.signal ?? undefined;
    return untilAborted(
      this.wire.call(undefined, url, { ...init, body: init.body ?? undefined, redirect, signal }),
      signal,
    );
  }
}
