import { type Bytes, hex } from "./bytes.js";
import { KeyKeeper, type Surroundings } from "./key-keeper.js";
import type { Advice, Outcome } from "./outcome.js";
import { type Proof, type Prover, Tokens } from "./proof.js";
import { type AppRequest, bytesOf, canBeHashed } from "./request.js";
import { type Grant, SharedGrant } from "./shared-grant.js";
import { SigningQueue } from "./signing-queue.js";
import { SharedWork, Timeout } from "./waiting.js";

const smallestUpload = 32 * 1024;
/** A small request that has no answer by iOS's usual timeout has either arrived or is lost. */
const longestHoldOfARequest = 60;
/** An upload keeps its place for as long as its challenge can be accepted, up to this. */
const longestHoldOfAnUpload = 600;
/** Nobody waits longer for a token than their own timeout allows. */
const timeToBuyAToken = 60;

interface Challenge {
  text: string;
  counterWindow: number;
  lifetime: number;
}

/** The parts of a request that are signed. */
interface SignedParts {
  method: string;
  target: string;
  bodyHash: string;
  isUpload: boolean;
}

/** Makes proofs from the device's key, one challenge and one token, and learns from what becomes of them. */
export class DeviceProver implements Prover {
  private readonly keeper: KeyKeeper;
  private readonly tokens: Tokens;
  private readonly challenges: SharedGrant<Challenge>;
  /** The device signs for one request at a time, so that counters are in the order of the places in `window`. */
  private readonly signing: SigningQueue;
  private readonly window: SigningQueue;
  /** After a signature that took too long, the requests behind it do not each wait as long. */
  private signingTimedOutAt = -Infinity;

  constructor(
    private readonly around: Surroundings,
    private readonly timeoutSeconds: number,
  ) {
    this.keeper = new KeyKeeper(around);
    this.tokens = new Tokens("App-Attest-Token", around.clock, () => this.buyToken());
    this.challenges = new SharedGrant(around.clock, () => this.fetchChallenge());
    this.signing = new SigningQueue(around.clock);
    this.window = new SigningQueue(around.clock);
  }

  async token(timeout: Timeout): Promise<Proof | undefined> {
    // Without a key there is nothing to buy a token with, which is no reason to back off.
    const keyId = this.around.state.keyId ?? (await this.keeper.key(timeout));
    return keyId === undefined ? undefined : this.tokens.proof(timeout);
  }

  async assertion(request: AppRequest, timeout: Timeout): Promise<Proof | undefined> {
    if (!canBeHashed(request)) return undefined;
    return this.assert(await this.partsOf(request.method, request.address.target, await bytesOf(request)), timeout);
  }

  /** The request has already waited once, so it now allows twice as long from the enrolment's start. */
  hurry(): Promise<boolean> {
    return this.keeper.hurry(new Timeout(2 * this.timeoutSeconds));
  }

  waitForProof(): number | undefined {
    return this.keeper.waitForKey();
  }

  private async partsOf(method: string, target: string, body: Bytes): Promise<SignedParts> {
    return { method, target, bodyHash: hex(await this.around.digest(body)), isUpload: body.length >= smallestUpload };
  }

  /** If the key turns out to be lost or dead, it tries once more with a new one. */
  private async assert(parts: SignedParts, timeout: Timeout): Promise<Proof | undefined> {
    const keyId = await this.keeper.key(timeout);
    if (keyId === undefined) return undefined;
    const proof = await this.signInTurn(parts, keyId, timeout);
    if (proof) return proof;
    const nextKeyId = await this.keeper.key(timeout);
    return nextKeyId === undefined || nextKeyId === keyId ? undefined : this.signInTurn(parts, nextKeyId, timeout);
  }

  private async signInTurn(parts: SignedParts, keyId: string, timeout: Timeout): Promise<Proof | undefined> {
    const first = await this.challenges.value(timeout);
    if (!first) {
      this.around.report("outage");
      return undefined;
    }
    const endTurn = await this.signing.enter();
    const hold = parts.isUpload ? Math.min(first.lifetime, longestHoldOfAnUpload) : longestHoldOfARequest;
    const leaveWindow = await this.window.enter(first.counterWindow, hold);
    // The challenge may have been refused or have grown old during the wait, and must outlast an upload.
    const challenge = (await this.challenges.value(new Timeout(this.timeoutSeconds), parts.isUpload)) ?? first;
    const assertion = await this.signature(parts, challenge, keyId).catch(() => undefined);
    endTurn();
    if (assertion === undefined) {
      leaveWindow();
      return undefined;
    }
    const headers = {
      "App-Attest-Assertion": assertion,
      "App-Attest-Key-Id": keyId,
      "App-Attest-Challenge": challenge.text,
    };
    const settle = (outcome: Outcome | undefined) => {
      if (outcome?.advice === "NEW_CHALLENGE") this.challenges.discard(challenge, false);
      if (outcome?.advice === "NEW_KEY") this.keeper.note(keyId, true);
      if (outcome?.isVerified) this.keeper.note(keyId, false);
      leaveWindow();
    };
    return { headers, skipsCaches: true, keyId, settle };
  }

  private async signature(parts: SignedParts, challenge: Challenge, keyId: string): Promise<string | undefined> {
    const { clock, report } = this.around;
    if (Math.abs(clock.now() - this.signingTimedOutAt) < this.timeoutSeconds) return undefined;
    // Shipped apps sign this for good, so it may never change.
    const text = ["attestd-v1", challenge.text, parts.method, parts.target, parts.bodyHash].join("\n");
    const work = new SharedWork(this.keeper.sign(text, keyId).then((assertion) => ({ assertion })));
    const inTime = await work.within(new Timeout(this.timeoutSeconds));
    if (!inTime) {
      this.signingTimedOutAt = clock.now();
      report("signing_failed");
    }
    return inTime?.assertion;
  }

  private async fetchChallenge(): Promise<Grant<Challenge> | undefined> {
    const askedAt = this.around.clock.now();
    const { isOK, fields } = await this.around.calls.call("challenge");
    const { challenge: text = "", expires_in: lifetime, counter_window: counterWindow = 0 } = fields;
    // A challenge with a line end could make the signed text stand for another request.
    if (!isOK || !lifetime || !/^[!-~]+$/.test(text)) return undefined;
    return { value: { text, counterWindow: Math.max(0, counterWindow), lifetime }, askedAt, lifetime };
  }

  private async buyToken(): Promise<Grant<string> | undefined> {
    const { calls, clock, report } = this.around;
    const parts = await this.partsOf("POST", `${calls.folder}token`, new Uint8Array());
    const tried = new Set<Advice>(["RETRY_LATER"]);
    for (;;) {
      const proof = await this.assert(parts, new Timeout(timeToBuyAToken));
      if (!proof) return undefined;
      const askedAt = clock.now();
      const answer = await calls.call("token", proof.headers).catch(() => undefined);
      proof.settle(answer);
      if (answer?.isOK && answer.fields.token && answer.fields.expires_in) {
        report("token_renewed");
        return { value: answer.fields.token, askedAt, lifetime: answer.fields.expires_in };
      }
      if (!answer?.advice || tried.has(answer.advice)) return undefined;
      tried.add(answer.advice);
    }
  }
}
