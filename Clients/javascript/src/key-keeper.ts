import { type Digest, utf8 } from "./bytes.js";
import { type AttestDevice, type ClientData, codeOf } from "./device.js";
import type { DeviceCalls } from "./device-calls.js";
import type { Candidate, KeyState } from "./key-state.js";
import type { AttestEvent } from "./options.js";
import { type Clock, SharedWork, type Timeout } from "./waiting.js";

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

  constructor(private readonly around: Surroundings) {}

  /** Enrols a key if one is due, and gives the key to sign with. Callers share one attempt, which outlasts them. */
  async key(timeout: Timeout): Promise<string | undefined> {
    const { state, clock } = this.around;
    if (!this.enrolment && state.wantsEnrolment(clock.now())) this.enrolment = new SharedWork(this.attemptEnrolment());
    await this.enrolment?.within(timeout);
    return state.keyId;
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

  private async clientData(text: string): Promise<ClientData> {
    return { text, hash: await this.around.digest(utf8(text)) };
  }

  /** It takes up where the last attempt left off. Each step is stored before the next begins. */
  private async attemptEnrolment(): Promise<void> {
    const { state, clock, save, report } = this.around;
    try {
      const candidate = await this.attestedCandidate();
      if (candidate) await this.enrol(candidate);
    } catch {
      // The candidate stays: if only the answer was lost, sending it again will say so.
      state.backOff(clock.now());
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
    const { isOK, fields, retryAfter } = await calls.call("admission");
    if (!isOK || !fields.challenge || !fields.expires_in) {
      state.backOff(clock.now(), retryAfter);
      report(retryAfter === undefined ? "enrolment_failed" : "not_admitted");
      return undefined;
    }
    if (!state.candidate) {
      state.countNewKey(clock.now());
      // A key that cannot be stored would be made again at every launch.
      if (!(await save())) return undefined;
      const keyId = await device.generateKey();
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
      throw error;
    }
    await save();
  }

  private async enrol({ keyId, attestation, challenge }: Candidate): Promise<void> {
    const { calls, state, clock, report } = this.around;
    const answer = await calls.call("enrol", {}, JSON.stringify({ key_id: keyId, attestation, challenge }));
    if (!answer.isFromAttestd || answer.advice === "RETRY_LATER") {
      state.backOff(clock.now(), answer.retryAfter);
    } else if (answer.isOK) {
      state.adoptCandidate();
      this.untriedKeyId = keyId;
    } else {
      // Also for a new challenge, since Apple attests a key only once.
      state.candidate = undefined;
    }
    report(state.keyId === keyId ? "enrolled" : "enrolment_failed");
  }
}
