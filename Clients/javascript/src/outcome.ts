const kindsOfAdvice = ["NEW_CHALLENGE", "NEW_KEY", "NEW_TOKEN", "SIGN_REQUEST", "RETRY_LATER"] as const;

/** What the server tells an app to do about a proof that failed. */
export type Advice = (typeof kindsOfAdvice)[number];

/** What the server's response says about a request's proof. */
export interface Outcome {
  isVerified: boolean;
  isDenied: boolean;
  /** It is no denial of the proof, so no other proof can cure it. */
  isOverQuota: boolean;
  advice: Advice | undefined;
  retryAfter: number | undefined;
  /** For how many seconds the server has verified nothing over the proof's challenge. */
  staleFor: number | undefined;
}

export function outcomeOf({ headers }: Response): Outcome {
  const isVerified = headers.get("App-Attest-Result") === "verified";
  const wasRefused = headers.get("App-Attest-Result") === "denied";
  const isOverQuota = wasRefused && headers.get("Content-Type")?.startsWith("application/problem+json") === true;
  // A shared cache says how old its copy is, and one that revalidates keeps the headers that the server leaves out.
  const isAboutAnotherProof = Number(headers.get("Age")) > 0 || isVerified;
  return {
    isVerified,
    isDenied: wasRefused && !isOverQuota,
    isOverQuota,
    advice: isAboutAnotherProof ? undefined : kindsOfAdvice.find((name) => name === headers.get("App-Attest-Action")),
    retryAfter: wholeSeconds(headers.get("Retry-After")),
    staleFor: wholeSeconds(headers.get("App-Attest-Stale-For")),
  };
}

function wholeSeconds(text: string | null): number | undefined {
  return text !== null && /^\d+$/.test(text) ? Number(text) : undefined;
}
