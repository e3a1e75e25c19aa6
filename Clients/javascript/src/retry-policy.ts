import type { Advice, Outcome } from "./outcome.js";
import { type Clock, sleep } from "./waiting.js";

const limit = 2;
/** If the server asks for a longer wait, the denial goes back to the caller instead. */
const longestWait = 5;

/** Decides whether one denied request is sent again. That happens once for each of two kinds of advice at most. */
export class RetryPolicy {
  private readonly tried = new Set<Advice>();
  private readonly firstSentAt: number;

  /** Make it just before the request is first sent. */
  constructor(
    private readonly isSafeToRepeat: boolean,
    private readonly clock: Clock,
  ) {
    this.firstSentAt = clock.now();
  }

  /** Says whether to send the request again, after the wait that the server has asked for. */
  async allowsAnother({ advice, retryAfter, staleFor }: Outcome): Promise<boolean> {
    if (!advice || this.tried.has(advice) || this.tried.size >= limit) return false;
    // A proxy's copy of a request that was already served gets one of these two, so they do not show that it was not.
    const mayHaveBeenServed = (advice === "NEW_CHALLENGE" && !this.cameAfter(staleFor)) || advice === "RETRY_LATER";
    if (mayHaveBeenServed && !this.isSafeToRepeat) return false;
    this.tried.add(advice);
    if (advice !== "RETRY_LATER") return true;
    if (retryAfter === undefined || retryAfter > longestWait) return false;
    await sleep(retryAfter);
    return true;
  }

  /** Whether the request was first sent after its challenge had ended, so that no copy of it can have been served. */
  private cameAfter(staleFor: number | undefined): boolean {
    const elapsed = this.clock.now() - this.firstSentAt;
    // A clock that was set back says nothing.
    return staleFor !== undefined && elapsed >= 0 && elapsed < staleFor;
  }
}
