// Calls to attestd, with the token that the user gave. It stays in this tab's sessionStorage.

const tokenKey = "attestd-token";

/** @type {Context} */
export let context = { caller: "", methods: [], apps: [], advice: {} };

export class CallError extends Error {
  /**
   * @param {string} code Connect's name for it.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {string} path
 * @param {object} request
 */
async function post(path, request) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = { "Content-Type": "application/json", ...(token ? { Authorization: `Bearer ${token}` } : {}) };
  const options = { method: "POST", headers, body: JSON.stringify(request) };
  const response = await fetch(path, options).catch(() => {
    throw new CallError("unavailable", "attestd cannot be reached.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok)
    throw new CallError(answer.code ?? "unknown", answer.message ?? `The status is ${response.status}.`);
  return answer;
}

/**
 * @template {keyof Answers} Method
 * @param {Method} method
 * @param {object} request
 * @returns {Promise<Answers[Method]>}
 */
export function call(method, request) {
  return post(`attestd.v1.${method}`, request);
}

/** @param {keyof Answers} method */
export function may(method) {
  return context.methods.includes(method);
}

export async function loadContext() {
  context = await post("console/context", {});
}

/** @param {string} token An empty one signs out. */
export function setToken(token) {
  if (token) sessionStorage.setItem(tokenKey, token);
  else sessionStorage.removeItem(tokenKey);
}

export function hasToken() {
  return sessionStorage.getItem(tokenKey) !== null;
}
