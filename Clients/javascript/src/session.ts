import { originOf, pathOf } from "./address.js";
import { Installation } from "./installation.js";
import type { AttestedInit, Options } from "./options.js";
import { type Outcome, outcomeOf } from "./outcome.js";
import type { Proof } from "./proof.js";
import { listedQuotas, type Quota } from "./quotas.js";
import { type AppRequest, appRequest, canBeHashed, initOfRequest, isStream, redirected } from "./request.js";
import { RetryPolicy } from "./retry-policy.js";
import { Transport } from "./transport.js";
import { type Clock, systemClock, Timeout, untilAborted } from "./waiting.js";

const maxRedirects = 10;
const maxRememberedEndpoints = 256;

/** Sends the app's requests, each with a proof, and again if that can cure a denial. */
export class Session {
  readonly installation: Installation;
  readonly transport: Transport;
  private readonly base: string;
  /** The methods and paths for which the server has said that a token will not do. */
  private readonly endpointsToSign = new Set<string>();

  constructor(
    options: Options,
    private readonly clock: Clock = systemClock,
    /** The longest that a request waits for a key, a challenge and a token, and again for a signature. */
    private readonly timeoutSeconds = 5,
  ) {
    this.transport = new Transport(options);
    this.installation = new Installation(options, this.transport, clock, timeoutSeconds);
    this.base = options.baseURL.replace(/\/*([?#].*)?$/, "");
  }

  prepare(): void {
    this.installation.prepare().catch(() => undefined);
  }

  async fetch(address: string | URL | Request, init: AttestedInit = {}): Promise<Response> {
    if (typeof address === "object" && "url" in address) {
      return this.fetch(address.url, await untilAborted(initOfRequest(address, init), init.signal ?? address.signal));
    }
    const text = String(address);
    const url = text.startsWith("/") ? this.base + text : text;
    const isForAPI = originOf(url) === this.installation.origin;
    return isForAPI ? this.followRedirects(appRequest(url, init), init) : this.transport.passOn(url, init);
  }

  async quotas(): Promise<Quota[]> {
    const { origin, folder } = this.installation;
    return listedQuotas(await this.fetch(`${origin}${folder}quotas`, { method: "POST", isSafeToRepeat: true }));
  }

  private async followRedirects(first: AppRequest, init: AttestedInit): Promise<Response> {
    let request = first;
    refuseUnprovable(request, init);
    let hasLeftTheOrigin = false;
    for (let redirects = 0; redirects <= maxRedirects; redirects++) {
      const { origin, target } = request.address;
      // Another site must not get a request of its own choice signed by redirecting back.
      hasLeftTheOrigin ||= origin !== this.installation.origin;
      const response = await (hasLeftTheOrigin
        ? this.transport.send(origin + target, initOf(request, init))
        : this.sendWithProof(request, init));
      const next = init.redirect === "manual" ? undefined : redirected(request, response);
      if (!next) return response;
      discard(response);
      request = next;
    }
    throw new TypeError(`there were more than ${maxRedirects} redirects`);
  }

  private async sendWithProof(request: AppRequest, init: AttestedInit): Promise<Response> {
    const { report } = this.installation;
    let proof = await this.proofFor(request, init);
    const retries = new RetryPolicy(request.isSafeToRepeat, this.clock);
    if (!proof) report("sent_without_proof");
    for (;;) {
      const response = await this.attempt(request, init, proof);
      const outcome = outcomeOf(response);
      proof?.settle(outcome);
      if (outcome.advice === "SIGN_REQUEST") this.rememberToSign(request);
      if (outcome.isOverQuota) report("quota_exceeded");
      if (!outcome.isDenied) return response;
      report("denied");

      // A request that was denied without a proof was never served, so even a payment may go again.
      const isCurable = proof ? retries.allowsAnother(outcome) : this.installation.hurry();
      const mayRepeat = !isStream(request) && (await untilAborted(isCurable, init.signal));
      const next = mayRepeat ? await this.proofFor(request, init) : undefined;
      if (!next || (proof && isNoCure(next, proof, outcome))) {
        next?.settle(undefined);
        return this.finalDenial(response, this.installation.waitAfterDenial(outcome, proof !== undefined));
      }
      discard(response);
      report("sent_again");
      proof = next;
    }
  }

  /** A denial that may end shortly has `Retry-After`. */
  private async finalDenial(response: Response, wait: number | undefined): Promise<Response> {
    this.installation.report(wait === undefined ? "refused" : "denied_for_now");
    if (wait === undefined || response.headers.has("Retry-After")) return response;
    const { status, statusText, url } = response;
    const headers = new Headers(response.headers);
    headers.set("Retry-After", `${wait}`);
    const copy = new Response(await response.text(), { status, statusText, headers });
    return Object.defineProperty(copy, "url", { value: url });
  }

  private async attempt(request: AppRequest, init: AttestedInit, proof: Proof | undefined): Promise<Response> {
    try {
      const headers = new Headers(request.headers);
      for (const [name, value] of Object.entries(proof?.headers ?? {})) headers.set(name, value);
      const proven = { ...initOf(request, init), headers };
      if (proof?.skipsCaches) {
        // React Native ignores `cache`, except that it adds to a query for "no-store" and "no-cache", which is signed.
        proven.cache = "reload";
        if (!headers.has("Cache-Control")) headers.set("Cache-Control", "no-cache");
      }
      return await this.installation.send(request.address.target, proven);
    } catch (error) {
      proof?.settle(undefined);
      throw error;
    }
  }

  private async proofFor(request: AppRequest, init: AttestedInit): Promise<Proof | undefined> {
    const making = this.makeProof(request, init).catch(() => undefined);
    try {
      return await untilAborted(making, init.signal);
    } catch (error) {
      making.then((unused) => unused?.settle(undefined));
      throw error;
    }
  }

  private async makeProof(request: AppRequest, init: AttestedInit): Promise<Proof | undefined> {
    const timeout = new Timeout(this.timeoutSeconds);
    const prover = await this.installation.prover(timeout);
    const mustSign =
      init.proof === "assertion" || (this.endpointsToSign.has(endpointOf(request)) && canBeHashed(request));
    const token = mustSign ? undefined : await prover?.token(timeout);
    // In an outage no token is sold, and `fail_open` then serves a request that is signed but not one without a proof.
    return token ?? prover?.assertion(request, timeout);
  }

  private rememberToSign(request: AppRequest): void {
    if (this.endpointsToSign.size >= maxRememberedEndpoints) this.endpointsToSign.clear();
    this.endpointsToSign.add(endpointOf(request));
  }
}

function refuseUnprovable(request: AppRequest, { proof = "token" }: AttestedInit): void {
  if (proof !== "token" && proof !== "assertion") {
    throw new TypeError(`proof is "token" or "assertion", and not ${JSON.stringify(proof)}`);
  }
  if (proof === "assertion" && !canBeHashed(request)) {
    throw new TypeError(
      "an assertion covers the body's bytes, which are not known for FormData, a stream or a plain object: " +
        "send a string or a Uint8Array, or use a token",
    );
  }
}

function isNoCure(next: Proof, refused: Proof, { advice }: Outcome): boolean {
  if (advice === "NEW_KEY") return next.keyId === refused.keyId;
  return advice === "SIGN_REQUEST" && next.keyId === undefined;
}

function endpointOf({ method, address }: AppRequest): string {
  return `${method} ${pathOf(address)}`;
}

function initOf({ method, headers, body }: AppRequest, init: RequestInit): RequestInit {
  return { ...init, method, headers, body };
}

/** A response that nobody reads would keep its connection. */
function discard(response: Response): void {
  response.body?.cancel().catch(() => undefined);
}
