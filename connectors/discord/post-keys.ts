// A nonce keeps Discord from storing a post twice, but only for a few minutes, and history does not show it.
// So each post also carries its key in characters that have no width.

const DIGITS = "\u2061\u2062\u2063\u2064";

export const MARKER_LENGTH = 64;

const MARKER = new RegExp(` ?([${DIGITS}]{${MARKER_LENGTH}})`);

/** A nonce holds 25 characters at most. */
export function nonceOf(key: string): string {
  return Buffer.from(key.replaceAll("-", ""), "hex").toString("base64url");
}

export function markerOf(key: string): string {
  const digits = BigInt(`0x${key.replaceAll("-", "")}`).toString(DIGITS.length);
  return digits.padStart(MARKER_LENGTH, "0").replace(/\d/g, (digit) => DIGITS.charAt(Number(digit)));
}

/** Takes a message's key out of its text. */
export function splitKey(content: string): { text: string; key?: string } {
  const [whole, marker] = MARKER.exec(content) ?? [];
  if (!whole || !marker) return { text: content };
  const number = [...marker].reduce((sum, digit) => sum * BigInt(DIGITS.length) + BigInt(DIGITS.indexOf(digit)), 0n);
  const hex = number.toString(16).padStart(32, "0");
  return { text: content.replace(whole, ""), key: hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-") };
}
