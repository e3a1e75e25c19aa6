// React Native's URL class is incomplete, and no URL class encodes all that iOS would, so addresses are handled as text.

import { hex, utf8 } from "./bytes.js";

export interface Address {
  /** The scheme, the host and any unusual port, in one spelling. */
  origin: string;
  /** The path and the query, as they go on the wire. */
  target: string;
}

/**
 * What RFC 3986 does not allow in a path or a query, and the apostrophe, which browsers encode. If iOS finds one such
 * character, it encodes the whole URL again, with every percent sign in it.
 */
const unsafe = /[^A-Za-z0-9\-._~!$&()*+,;=:@/?%]+|%(?![0-9A-Fa-f]{2})/g;
const dotSegment = /\/(\.|%2e){1,2}(\/|$)/i;
const webAddress = /^(https?:\/\/[^/?#\\]+)([^?#]*)(\?[^#]*)?/i;

/** Gives undefined for a URL of another scheme, such as `data:`. */
export function originOf(url: string): string | undefined {
  if (!/^[a-z][a-z0-9+.-]*:/i.test(url)) throw notAnAddress(url);
  const origin = webAddress.exec(url)?.[1].toLowerCase();
  return origin?.replace(origin.startsWith("https") ? /:443$/ : /:80$/, "");
}

export function parseAddress(url: string): Address {
  const origin = originOf(url);
  if (origin === undefined) throw notAnAddress(url);
  const [, , path, query = ""] = webAddress.exec(url) ?? [];
  if (dotSegment.test(path)) {
    throw new TypeError(`the path ${JSON.stringify(path)} has a dot segment, which attestd refuses`);
  }
  // Some libraries leave out the question mark of an empty query, and Traefik turns a semicolon into an ampersand.
  const plainQuery = query === "?" ? "" : query.replace(/;/g, "%3B");
  const target = (path.startsWith("/") ? path : `/${path}`) + plainQuery;
  return { origin, target: target.replace(unsafe, (text) => hex(utf8(text)).toUpperCase().replace(/../g, "%$&")) };
}

function notAnAddress(url: string): TypeError {
  return new TypeError(`expected a path that starts with / or an http or https URL, saw ${JSON.stringify(url)}`);
}

export function pathOf({ target }: Address): string {
  return target.split("?")[0];
}
