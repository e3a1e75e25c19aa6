/** What the user has left of one allowance. */
export interface Quota {
  name: string;
  limit: number;
  remaining: number;
  /** The seconds until the count starts again, or undefined if it never does. */
  resetsIn: number | undefined;
}

/** The quotas that a response reports, which are those of its request's action. */
export function quotasOf({ headers }: Response): Quota[] {
  const policies = itemsOf(headers.get("RateLimit-Policy"));
  return [...itemsOf(headers.get("RateLimit"))].flatMap(([name, { r: remaining, t: resetsIn }]) => {
    const limit = policies.get(name)?.q;
    return limit === undefined || remaining === undefined ? [] : [{ name, limit, remaining, resetsIn }];
  });
}

/** Reads the answer to the call `quotas`. */
export async function listedQuotas(response: Response): Promise<Quota[]> {
  if (response.status !== 200) throw new Error(`the server answered the call for quotas with ${response.status}`);
  const { quotas }: { quotas: (Quota & { resets_in?: number })[] } = await response.json();
  return quotas.map(({ name, limit, remaining, resets_in }) => ({ name, limit, remaining, resetsIn: resets_in }));
}

/** Reads a list of items such as `"daily";r=17;t=5400`. */
function itemsOf(header: string | null): Map<string, Record<string, number | undefined>> {
  const items = (header ?? "").split(",").map((item) => {
    const [name, ...parameters] = item.replace(/[" ]/g, "").split(";");
    const numbers = parameters.map((parameter) => parameter.split("=")).map(([key, value]) => [key, Number(value)]);
    return [name, Object.fromEntries(numbers)] as const;
  });
  return new Map(items);
}
