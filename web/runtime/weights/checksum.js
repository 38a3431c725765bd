import xxhash from "xxhash-wasm";

const { h64Raw, h64ToString } = await xxhash();

/** The low 32 bits of XXH64. */
export function checksum(bytes, seed = 0) {
  return Number(BigInt.asUintN(32, h64Raw(bytes, BigInt(seed))));
}

/** XXH64 of a text, in hexadecimal. */
export function digest(text) {
  return h64ToString(text);
}
