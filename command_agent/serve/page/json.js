// JSON that survives a round trip. JavaScript's own rounds long numbers, and moves keys such as "2025" to the front.

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/g;
// Put before a key of digits, so that it keeps its place. Alone, it is the key of a wrapped number.
const MARK = "\u2060";

/** A number that JavaScript would spell differently. */
class Exact {
  constructor(source) {
    this.source = source;
  }
}

export const isRecord = (value) => typeof value === "object" && !!value && Object.getPrototypeOf(value) === Object.prototype;
export const keyName = (key) => (key.startsWith(MARK) ? key.slice(1) : key);

function protect(token, text, colon) {
  if (!text) return String(Number(token)) === token ? token : `{"${MARK}":"${token}"}`;
  return colon && /^"(\d+"|\u2060|\\u2060)/.test(text) ? `"${MARK}${token.slice(1)}` : token;
}

export const parse = (text) =>
  JSON.parse(text.replace(TOKEN, protect), (_, value) => (isRecord(value) && MARK in value ? new Exact(value[MARK]) : value));

export function stringify(value) {
  if (value instanceof Exact) return value.source;
  if (Array.isArray(value)) return `[${value.map(stringify).join(", ")}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const entries = Object.entries(value).filter(([, part]) => part !== undefined);
  return `{${entries.map(([key, part]) => `${JSON.stringify(keyName(key))}: ${stringify(part)}`).join(", ")}}`;
}

/** The value that a text spells in JSON, or else the text. */
export function parseOrText(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}
