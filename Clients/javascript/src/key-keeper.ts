import { type Digest, utf8 } from "./bytes.js";
import { type AttestDevice, type ClientData, codeOf, DeviceError } from "./device.js";
import type { DeviceCalls } from "./device-calls.js";
import type { Candidate, KeyState } from "./key-state.js";
import type { AttestEvent } from "./options.js";
import { type Clock, SharedWork, sleep, type Timeout } from "./waiting.js";

/** A denied request waits this long at most for its turn to enrol. */
const patience = 10;
/** However many requests are denied, they cut a back-off short only this often. */
const timeBetweenHurries = 5;
const maxAttemptsInAHurry = 10;
/** A denial cuts the server's back-off short, so an app need never be told to wait for all of it. */
const longestWaitToShow = 60;

/** What the key and its proofs depend on. */
export interface Surroundings {
  device: AttestDevice;
  calls: DeviceCalls;
  digest: Digest;
  clock: Clock;
  state: KeyState;
  /** Stores the state, and says whether that worked. */
  save(): Promise<boolean>;
  report(event: AttestEvent): void;
}

/** One account's key on this device: its enrolment, and its signatures. */
export class KeyKeeper {
  private enrolment: SharedWork<void> | undefined;
  /** A key that was enrolled since the launch and has not yet signed. */
  private untriedKeyId: string | undefined;
  /** The server has refused the last enrolment for good, as it does for a blocked subject or an old system. */
  private wasRefused = false;
  private lastHurryAt = -Infinity;

  constructor(private readonly around: Surroundings) {}

  /** Enrols a key if one is due, and gives the key to sign with. Callers share one attempt, which outlasts them. */
  async key(timeout: Timeout): Promise<string | undefined> {
    const { state, clock } = this.around;
    if (!this.enrolment && state.wantsEnrolment(clock.now())) this.enrolment = new SharedWork(this.attemptEnrolment());
    await this.enrolment?.within(timeout);
    return state.keyId;
  }

  /**
   * For a request that was denied for lack of a proof. Enrols now if Apple's back-off allows, waits a little if it must,
   * and says whether there is a key.
   */
  async hurry(timeout: Timeout): Promise<boolean> {
    const { state, clock } = this.around;
    const giveUpAt = clock.now() + patience;
    this.cutBackOffShort();
    for (let attempt = 0; attempt < maxAttemptsInAHurry; attempt++) {
      await this.key(timeout);
      if (!state.needsKey()) return true;
      const wait = state.waitBeforeEnrolment(clock.now());
      // A network that is down or a refusal will not end by waiting.
      const isWorthWaiting = !this.enrolment && !this.wasRefused && (wait === 0 || state.backOffCause() !== "other");
      if (!isWorthWaiting || clock.now() + wait > giveUpAt) break;
      if (wait > 0) await sleep(wait, clock);
    }
    return state.keyId !== undefined;
  }

  /** The seconds after which there may be a key, or undefined if waiting will not help. */
  waitForKey(): number | undefined {
    const { state, clock } = this.around;
    if (this.wasRefused) return undefined;
    const wait = state.needsKey() ? state.waitBeforeEnrolment(clock.now()) : 0;
    return Math.min(longestWaitToShow, Math.max(1, Math.ceil(wait)));
  }

  /** Gives undefined if the device could not sign. The key may then have been given up. */
  async sign(text: string, keyId: string): Promise<string | undefined> {
    const { device, state, save, report } = this.around;
    const clientData = await this.clientData(text);
    try {
      const assertion = await device.generateAssertion(keyId, clientData);
      if (this.untriedKeyId === keyId) this.untriedKeyId = undefined;
      if (state.keyId === keyId) state.countSignature(true);
      return assertion;
    } catch (error) {
      if (state.keyId !== keyId) return undefined;
      // The identifier has outlived its key, as after a reinstall or a restore.
      const isLost = ["invalidKey", "invalidInput"].includes(codeOf(error));
      if (isLost) state.forgetLostKey(this.untriedKeyId !== keyId);
      if (codeOf(error) === "unknownSystemFailure") state.countSignature(false);
      report(isLost ? "key_lost" : "signing_failed");
      return undefined;
    } finally {
      save();
    }
  }

  /** Takes the server's word on a key. One that is verified again, as after a restore there, need not be replaced. */
  note(keyId: string, isReplacementDue: boolean): void {
    if (this.around.state.keyId !== keyId) return;
    this.around.state.isReplacementDue = isReplacementDue;
    this.around.save();
  }

  private cutBackOffShort(): void {
    const { state, clock } = this.around;
    if (!state.needsKey() || state.backOffCause() === "apple" || state.wantsEnrolment(clock.now())) return;
    if (Math.abs(clock.now() - this.lastHurryAt) < timeBetweenHurries) return;
    this.lastHurryAt = clock.now();
    state.endBackOff();
  }

  private async clientData(text: string): Promise<ClientData> {
    return { text, hash: await this.around.digest(utf8(text)) };
  }

  /** It takes up where the last attempt left off. Each step is stored before the next begins. */
  private async attemptEnrolment(): Promise<void> {
    const { state, clock, save, report } = this.around;
    this.wasRefused = false;
    try {
      const candidate = await this.attestedCandidate();
      if (candidate) await this.enrol(candidate);
    } catch (error) {
      // The candidate stays: if only the answer was lost, sending it again will say so.
      state.backOff(error instanceof DeviceError ? "apple" : "other", clock.now());
      report("enrolment_failed");
    }
    await save();
    this.enrolment = undefined;
  }

  private async attestedCandidate(): Promise<Candidate | undefined> {
    const { calls, device, state, clock, save, report } = this.around;
    if (state.candidate?.attestation) return state.candidate;
    if (state.hasExpiredCandidate(clock.now())) state.candidate = undefined;
    if (!state.wantsEnrolment(clock.now())) return undefined;

    // A retry needs an admission too, or pausing the rollout would not stop this device from calling Apple.
    const { isOK, isForbidden, fields, retryAfter } = await calls.call("admission");
    if (!isOK || !fields.challenge || !fields.expires_in) {
      this.wasRefused = isForbidden;
      if (retryAfter === undefined) throw new Error("the server has given no admission");
      state.backOffAsAsked(retryAfter, clock.now());
      report("not_admitted");
      return undefined;
    }
    if (!state.candidate) {
      state.countNewKey(clock.now());
      // A key that cannot be stored would be made again at every launch.
      if (!(await save())) return undefined;
      const keyId = await device.generateKey().catch(rethrowAsDeviceError);
      state.candidate = { keyId, challenge: fields.challenge, challengeLifetime: fields.expires_in };
      await save();
    }
    await this.attest(state.candidate);
    return state.candidate;
  }

  private async attest(candidate: Candidate): Promise<void> {
    const { device, state, save } = this.around;
    try {
      candidate.attestation = await device.attestKey(candidate.keyId, await this.clientData(candidate.challenge));
    } catch (error) {
      // Apple wants the same key and hash again after this one error, and a new key after any other.
      if (codeOf(error) !== "serverUnavailable") state.candidate = undefined;
      rethrowAsDeviceError(error);
    }
    await save();
  }

  private async enrol({ keyId, attestation, challenge }: Candidate): Promise<void> {
    const { calls, state, clock, report } = this.around;
    const answer = await calls.call("enrol", {}, JSON.stringify({ key_id: keyId, attestation, challenge }));
    if (!answer.isFromAttestd) throw new Error("the answer is not attestd's");
    if (answer.advice === "RETRY_LATER") {
      state.backOffAsAsked(answer.retryAfter ?? 1, clock.now());
    } else if (answer.isOK) {
      state.adoptCandidate();
      this.untriedKeyId = keyId;
    } else {
      this.wasRefused = answer.advice === undefined;
      // Also for a new challenge, since Apple attests a key only once.
      state.candidate = undefined;
    }
    report(state.keyId === keyId ? "enrolled" : "enrolment_failed");
  }
}

function rethrowAsDeviceError(error: unknown): never {
  throw new DeviceError(codeOf(error));
}
