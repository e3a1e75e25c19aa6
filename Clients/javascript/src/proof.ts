import type { Outcome } from "./outcome.js";
import type { AppRequest } from "./request.js";
import { type Grant, SharedGrant } from "./shared-grant.js";
import type { Clock, Timeout } from "./waiting.js";

/** What one attempt at a request carries. */
export interface Proof {
  headers: Record<string, string>;
  /** Whether the request must reach the server, even if a cache has an answer for it. */
  skipsCaches: boolean;
  /** The key that signed it, if it is an assertion. */
  keyId?: string;
  /** Call it once, with undefined if there was no response. */
  settle(outcome: Outcome | undefined): void;
}

/** A device, or a provider. Each call gives undefined if there can be no such proof in time. */
export interface Prover {
  token(timeout: Timeout): Promise<Proof | undefined>;
  assertion(request: AppRequest, timeout: Timeout): Promise<Proof | undefined>;
  /** For a request that was denied for lack of a proof. Says whether there may be one now. */
  hurry(): Promise<boolean>;
  /** The seconds after which there may be a proof, or undefined if waiting will not help. */
  waitForProof(): number | undefined;
}

/** The one token that all requests share. */
export class Tokens {
  private readonly grant: SharedGrant<string>;
  private wasRefused = false;

  constructor(
    private readonly header: string,
    clock: Clock,
    fetch: (wasRefused: boolean) => Promise<Grant<string> | undefined>,
  ) {
    this.grant = new SharedGrant(clock, async () => {
      const fetched = await fetch(this.wasRefused);
      if (fetched) this.wasRefused = false;
      return fetched;
    });
  }

  async proof(timeout: Timeout): Promise<Proof | undefined> {
    const token = await this.grant.value(timeout);
    if (token === undefined) return undefined;
    const settle = (outcome: Outcome | undefined) => {
      if (outcome?.advice !== "NEW_TOKEN") return;
      this.wasRefused = true;
      this.grant.discard(token, true);
    };
    return { headers: { [this.header]: token }, skipsCaches: false, settle };
  }
}
