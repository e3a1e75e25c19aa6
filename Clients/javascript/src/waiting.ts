/** The time by which tokens, challenges, back-offs and places in a queue end, in seconds. Tests have their own. */
export interface Clock {
  now(): number;
  /** Returns a function that cancels the call. */
  after(seconds: number, call: () => void): () => void;
}

/** It is the calendar's time, since `performance.now()` stands still while a phone sleeps. */
export const systemClock: Clock = {
  now: () => Date.now() / 1000,
  after(seconds, call) {
    const timer = setTimeout(call, 1000 * seconds);
    return () => clearTimeout(timer);
  },
};

/** How long one request waits for all the work that it needs. */
export class Timeout {
  readonly startedAt = systemClock.now();

  constructor(readonly seconds: number) {}
}

/** Work that several requests may wait for. It goes on when one of them stops waiting. */
export class SharedWork<Value> {
  private readonly startedAt = systemClock.now();

  constructor(private readonly work: Promise<Value>) {}

  /** Gives undefined once the timeout has passed. */
  within(timeout: Timeout): Promise<Value | undefined> {
    // Work that is already late does not hold up every request that comes afterwards.
    const waited = Math.max(0, systemClock.now() - Math.min(this.startedAt, timeout.startedAt));
    return new Promise((resolve, reject) => {
      const cancel = systemClock.after(Math.max(0, timeout.seconds - waited), () => resolve(undefined));
      this.work.then(resolve, reject).finally(cancel);
    });
  }
}

export function sleep(seconds: number, clock: Clock = systemClock): Promise<void> {
  return new Promise((resolve) => clock.after(seconds, resolve));
}

/** Rejects as `fetch` does when the signal aborts. The work goes on. */
export function untilAborted<Value>(work: Promise<Value>, signal: AbortSignal | null | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason ?? Object.assign(new Error("Aborted"), { name: "AbortError" }));
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
