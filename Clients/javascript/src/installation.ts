import { parseAddress } from "./address.js";
import { type Digest, hasWebCrypto, sha256, storageName } from "./bytes.js";
import { DeviceCalls } from "./device-calls.js";
import { DeviceProver } from "./device-prover.js";
import type { KeyState } from "./key-state.js";
import type { AttestEvent, Options } from "./options.js";
import type { Outcome } from "./outcome.js";
import type { Prover } from "./proof.js";
import { providerProver } from "./provider-prover.js";
import { StoredState } from "./stored-state.js";
import type { Transport } from "./transport.js";
import { type Clock, SharedWork, Timeout } from "./waiting.js";

/** This copy of the app: who it says that it is, and what makes its proofs. */
export class Installation {
  readonly origin: string;
  /** The server's `device_path`, with a slash at its end. */
  readonly folder: string;
  private readonly stored: StoredState;
  private readonly digest: Digest;
  private readonly support: SharedWork<boolean>;
  private isSupported: boolean | undefined;
  private state: KeyState | undefined;
  private chosenProver: Prover | undefined;

  constructor(
    private readonly options: Options,
    private readonly transport: Transport,
    private readonly clock: Clock,
    private readonly timeoutSeconds: number,
  ) {
    const { baseURL, device, digest, provider, storage, account = "", devicePath = "/app-attest/" } = options;
    if (!device && !provider) throw new TypeError("attestedFetch needs a device or a provider");
    if (!storage?.getItem || !storage.setItem) throw new TypeError("storage needs getItem and setItem");
    if (device && !digest && !hasWebCrypto()) {
      throw new TypeError(
        "there is no WebCrypto here, so pass digest, such as expo-crypto's " +
          "(data) => Crypto.digest(Crypto.CryptoDigestAlgorithm.SHA256, data)",
      );
    }
    this.origin = parseAddress(baseURL).origin;
    this.folder = parseAddress(`${this.origin}/${devicePath.replace(/^\/|\/$/g, "")}/`).target;
    // A key is enrolled with one server, so the origin is part of its name.
    this.stored = new StoredState(storage, storageName(this.origin, account));
    this.digest = digest ? async (data) => new Uint8Array(await digest(data)) : sha256;
    // A plugin for iOS alone throws on another platform.
    const askDevice = async () => (await device?.isSupported()) === true;
    this.support = new SharedWork(askDevice().catch(() => false));
  }

  /** Gives undefined while there can be no proof. */
  async prover(timeout: Timeout): Promise<Prover | undefined> {
    this.isSupported ??= await this.support.within(timeout);
    this.state ??= await this.stored.load(timeout);
    this.chosenProver ??= this.chooseProver();
    return this.chosenProver;
  }

  /** Gives undefined while the storage cannot be read. */
  async id(): Promise<string | undefined> {
    await this.prover(new Timeout(this.timeoutSeconds));
    return this.state?.installation;
  }

  async deviceCheckToken(): Promise<string | undefined> {
    await this.prover(new Timeout(this.timeoutSeconds));
    return this.isSupported ? this.options.device?.deviceCheckToken?.() : undefined;
  }

  async hurry(): Promise<boolean> {
    return (await this.chosenProver?.hurry()) === true;
  }

  /** The seconds after which a denied request may succeed, or undefined if waiting will not help. */
  waitAfterDenial({ retryAfter, advice }: Outcome, hadProof: boolean): number | undefined {
    if (retryAfter !== undefined) return retryAfter;
    if (hadProof) return advice && (this.chosenProver?.waitForProof() ?? 1);
    if (this.chosenProver) return this.chosenProver.waitForProof();
    // The storage may be locked, or the plugin slow.
    return this.isSupported === false ? undefined : 1;
  }

  /** Enrols and gets a token, so that the first request need not wait. */
  async prepare(): Promise<void> {
    const timeout = new Timeout(this.timeoutSeconds);
    await (await this.prover(timeout))?.token(timeout);
  }

  /** Sends a request to the API, and says whose it is. The request's own headers stay as they are. */
  async send(target: string, init: RequestInit): Promise<Response> {
    const identity = {
      ...(await this.options.headers?.()),
      "App-Attest-Installation": this.state?.installation,
      "App-Attest-Client": this.options.clientVersion?.replace(/[^ -~]/g, ""),
      "App-Attest-Unsupported": this.isSupported === false && !this.options.provider ? "1" : undefined,
    };
    const headers = new Headers(init.headers);
    for (const [name, value] of Object.entries(identity)) {
      if (value !== undefined && !headers.has(name)) headers.set(name, value);
    }
    return this.transport.send(this.origin + target, { ...init, headers });
  }

  readonly report = (event: AttestEvent): void => {
    try {
      this.options.onEvent?.(event);
    } catch {
      // A fault in the app's logging must not leave an enrolment or a payment half done.
    }
  };

  private chooseProver(): Prover | undefined {
    const { report, state } = this;
    const { device, provider } = this.options;
    // A provider works without storage too, which a browser may block.
    if (provider && this.isSupported === false) {
      return providerProver(provider, () => this.state?.installation, this.clock, report);
    }
    if (!device || !this.isSupported || !state) return undefined;
    const calls = new DeviceCalls(this.folder, (target, init) => this.send(target, init));
    const save = () => this.stored.save();
    const around = { device, calls, digest: this.digest, clock: this.clock, state, save, report };
    return new DeviceProver(around, this.timeoutSeconds);
  }
}
