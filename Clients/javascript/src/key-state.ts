const day = 86400;
/** Each key costs a call to Apple and raises the device's risk metric. So many may be made without a wait. */
const keysWithoutWait = 2;
const firstKeyWait = 60;
const keyWaitGrowth = 4;
/** After this long without a new key, the count of keys starts again. */
const keyCountLifetime = 7 * day;
const firstBackOff = 2;
const longestBackOff = 3600;
/** Some keys fail to sign for good, and only a new key helps. */
const failuresOfADeadKey = 3;

/** A key on its way to the server. */
export interface Candidate {
  keyId: string;
  challenge: string;
  challengeLifetime: number;
  attestation?: string;
}

/** The server has named the time, a call to Apple or the device has failed, or something else has. */
type BackOffCause = "server" | "apple" | "other";

/** All that is stored for an account. It outlives app updates, so later versions must go on reading it. Times are Unix seconds. */
export class KeyState {
  readonly version = 1;
  installation?: string;
  keyId?: string;
  /** The server has asked for another key. This one serves until that is enrolled. */
  isReplacementDue = false;
  candidate?: Candidate;
  private signingFailures = 0;
  private keysMade = 0;
  private lastKeyMadeAt = 0;
  private setbacks = 0;
  private backsOffUntil = 0;
  private backsOffFor?: BackOffCause;

  /** Gives undefined for what a later version wrote, which must be left alone. What is damaged counts as nothing. */
  static read(stored: string | null): KeyState | undefined {
    const state = new KeyState();
    try {
      const record = JSON.parse(stored ?? "");
      if (record.version > state.version) return undefined;
      return record.version === state.version ? Object.assign(state, record) : state;
    } catch {
      return state;
    }
  }

  needsKey(): boolean {
    return this.keyId === undefined || this.isReplacementDue;
  }

  /** Where no cause is stored, a back-off that has grown may be Apple's. */
  backOffCause(): BackOffCause {
    return this.backsOffFor ?? (this.setbacks > 0 ? "apple" : "server");
  }

  wantsEnrolment(now: number): boolean {
    return this.needsKey() && this.waitBeforeEnrolment(now) === 0;
  }

  waitBeforeEnrolment(now: number): number {
    const forNextKey = this.candidate ? 0 : waitUntil(this.lastKeyMadeAt + this.waitBeforeNextKey(), now);
    return Math.max(waitUntil(this.backsOffUntil, now), forNextKey);
  }

  /** Apple would attest such a key, but the server would then refuse it. */
  hasExpiredCandidate(now: number): boolean {
    if (!this.candidate || this.candidate.attestation) return false;
    return Math.abs(now - this.lastKeyMadeAt) >= this.candidate.challengeLifetime;
  }

  countNewKey(now: number): void {
    this.keysMade = now - this.lastKeyMadeAt > keyCountLifetime ? 1 : this.keysMade + 1;
    this.lastKeyMadeAt = now;
  }

  /** The server names whole seconds. The fraction keeps devices that were refused together from returning together. */
  backOffAsAsked(seconds: number, now: number): void {
    this.backsOffFor = "server";
    this.backsOffUntil = now + Math.min(day, Math.max(1, seconds) + Math.random());
  }

  /** It is longer after each setback. */
  backOff(cause: BackOffCause, now: number): void {
    const longest = Math.min(longestBackOff, firstBackOff * 2 ** this.setbacks);
    this.setbacks += 1;
    this.backsOffFor = cause;
    this.backsOffUntil = now + longest * (1 - Math.random() / 2);
  }

  endBackOff(): void {
    this.backsOffUntil = 0;
  }

  countSignature(succeeded: boolean): void {
    this.signingFailures = succeeded ? 0 : this.signingFailures + 1;
    if (this.signingFailures >= failuresOfADeadKey) this.isReplacementDue = true;
  }

  /** A key that worked was lost to a reinstall or a restore, which is no reason to make its successor wait. */
  forgetLostKey(hadWorked: boolean): void {
    this.keyId = undefined;
    if (hadWorked) this.keysMade = Math.max(0, this.keysMade - 1);
  }

  adoptCandidate(): void {
    this.keyId = this.candidate?.keyId;
    this.candidate = undefined;
    this.isReplacementDue = false;
    this.signingFailures = 0;
    this.setbacks = 0;
  }

  /** It grows whatever the server says, and however often the app is launched. */
  private waitBeforeNextKey(): number {
    if (this.keysMade < keysWithoutWait) return 0;
    return Math.min(day, firstKeyWait * keyWaitGrowth ** (this.keysMade - keysWithoutWait));
  }
}

/** No wait is longer than a day. A time further ahead means that the clock was set back, and counts as come. */
function waitUntil(time: number, now: number): number {
  return time > now + day ? 0 : Math.max(0, time - now);
}
