import type { AttestEvent, Provider } from "./options.js";
import { type Prover, Tokens } from "./proof.js";
import type { Clock, Timeout } from "./waiting.js";

/** Firebase keeps a token itself, and replaces it some minutes before its end. */
const usualLifetime = 60;

/** A provider's token is the one proof of a client without App Attest, so it also stands in for an assertion. */
export function providerProver(
  provider: Provider,
  installation: () => string | undefined,
  clock: Clock,
  report: (event: AttestEvent) => void,
): Prover {
  const tokens = new Tokens(provider.header ?? "App-Attest-Token", clock, async (forceRefresh) => {
    const askedAt = clock.now();
    const { token, expiresIn = usualLifetime } = await provider.getToken({
      installation: installation(),
      forceRefresh,
    });
    if (!token) return undefined;
    report("token_renewed");
    return { value: token, askedAt, lifetime: expiresIn };
  });
  return {
    token: (timeout: Timeout) => tokens.proof(timeout),
    async assertion(_, timeout: Timeout) {
      const proof = await tokens.proof(timeout);
      if (proof) report("sent_unsigned");
      return proof;
    },
    hurry: async () => true,
    waitForProof: () => 1,
  };
}
