import { type Outcome, outcomeOf } from "./outcome.js";
import { systemClock, untilAborted } from "./waiting.js";

const timeoutSeconds = 20;

export interface Answer extends Outcome {
  isOK: boolean;
  isForbidden: boolean;
  fields: { challenge?: string; token?: string; expires_in?: number; counter_window?: number };
  /** A captive portal, or a gateway that serves while attestd is down, answers 200 too. */
  isFromAttestd: boolean;
}

/** The app's own calls, which attestd answers. */
export class DeviceCalls {
  constructor(
    /** The server's `device_path`, with a slash at its end. */
    readonly folder: string,
    /** It adds the origin, and the headers that say whose request it is. */
    private readonly send: (target: string, init: RequestInit) => Promise<Response>,
  ) {}

  /** Rejects if there is no answer. */
  async call(name: string, proof: Record<string, string> = {}, body = ""): Promise<Answer> {
    const controller = new AbortController();
    const cancelTimer = systemClock.after(timeoutSeconds, () => controller.abort());
    try {
      const headers = { "Content-Type": "application/json", ...proof };
      const init = { method: "POST", headers, body, signal: controller.signal };
      return await untilAborted(this.send(this.folder + name, init).then(answerOf), controller.signal);
    } finally {
      cancelTimer();
    }
  }
}

async function answerOf(response: Response): Promise<Answer> {
  const fields = await response.json().catch(() => undefined);
  const isFromAttestd = response.headers.has("App-Attest-Result");
  const isForbidden = isFromAttestd && response.status === 403;
  return { ...outcomeOf(response), isOK: response.status === 200, isForbidden, fields: fields ?? {}, isFromAttestd };
}
