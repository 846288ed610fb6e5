// `TextEncoder` and `TextDecoder` for UTF-8, after the WHATWG Encoding Standard.
//
// Interpreted loops are slow, so the engine's URI functions do the transcoding. They reach UTF-8 by way of a "binary
// string", in which each character stands for one byte.

/** @typedef {unknown} TextHost This library needs nothing from the host. */

(function (/** @type {TextHost} */ host) {
  "use strict";

  const UTF8_LABEL = /^[\t\n\f\r ]*(?:utf-?8|unicode-1-1-utf-8|unicode(?:11|20)utf8|x-unicode20utf8)[\t\n\f\r ]*$/i;

  /** Bytes passed to one call as arguments; well under the engine's limit, and light on its stack. */
  const CHUNK_BYTES = 4096;

  // The valid first two bytes of the longer sequences. These ranges rule out overlong forms and surrogates.
  const TAIL = "[\x80-\xbf]";
  const START_OF_THREE = `(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]${TAIL})`;
  const START_OF_FOUR = `(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3]${TAIL})`;
  const COMPLETE = `[\xc2-\xdf]${TAIL}|${START_OF_THREE}${TAIL}|${START_OF_FOUR}${TAIL}{2}`;
  const INCOMPLETE = `${START_OF_THREE}|${START_OF_FOUR}${TAIL}?|[\xc2-\xf4]`;

  /** Captures a valid non-ASCII character, or matches the bytes that the standard replaces with a single U+FFFD. */
  const SEQUENCE = new RegExp(`(${COMPLETE})|${INCOMPLETE}|[\x80-\xff]`, "g");
  const INCOMPLETE_ENDING = new RegExp(`(?:${INCOMPLETE})$`);

  class TextEncoder {
    get encoding() {
      return "utf-8";
    }

    /** @param {unknown} text */
    encode(text = "") {
      const binary = textToBinary(`${text}`);
      const bytes = new Uint8Array(binary.length);
      writeBinary(binary, bytes);
      return bytes;
    }

    /** Writes as many whole characters as fit. @param {unknown} text @param {Uint8Array} destination */
    encodeInto(text, destination) {
      if (!(destination instanceof Uint8Array)) throw new TypeError("encodeInto writes to a Uint8Array");
      // Every code unit takes a byte or more, so the rest of the text cannot fit and need not be encoded.
      const fitting = textToBinary(`${text}`.slice(0, destination.length)).slice(0, destination.length);
      const whole = fitting.slice(0, fitting.length - incompleteEnding(fitting).length);
      writeBinary(whole, destination);
      return { read: binaryToText(whole).length, written: whole.length };
    }

    get [Symbol.toStringTag]() {
      return "TextEncoder";
    }
  }

  class TextDecoder {
    #fatal;
    #ignoreBOM;
    /** The first bytes of a character that the stream's next chunk may complete. */
    #pending = "";
    /** Whether the stream has produced text. Only its very first character can be a byte order mark. */
    #started = false;

    /** @param {unknown} label @param {{ fatal?: boolean, ignoreBOM?: boolean }} [options] */
    constructor(label = "utf-8", options) {
      if (!UTF8_LABEL.test(`${label}`)) throw new RangeError(`cannot decode "${label}": only UTF-8 is available`);
      this.#fatal = Boolean(options?.fatal);
      this.#ignoreBOM = Boolean(options?.ignoreBOM);
    }

    get encoding() {
      return "utf-8";
    }

    get fatal() {
      return this.#fatal;
    }

    get ignoreBOM() {
      return this.#ignoreBOM;
    }

    /** @param {unknown} input @param {{ stream?: boolean }} [options] */
    decode(input = new Uint8Array(), options) {
      const binary = this.#pending + readBinary(toBytes(input));
      const started = this.#started;
      // Reset first, so that a fatal error leaves the decoder ready for a new stream.
      this.#pending = "";
      this.#started = false;

      const pending = options?.stream ? incompleteEnding(binary) : "";
      const text = this.#toText(binary.slice(0, binary.length - pending.length));
      if (options?.stream) {
        this.#pending = pending;
        this.#started = started || text !== "";
      }
      return !started && !this.#ignoreBOM && text.startsWith("\ufeff") ? text.slice(1) : text;
    }

    get [Symbol.toStringTag]() {
      return "TextDecoder";
    }

    /** @param {string} binary */
    #toText(binary) {
      try {
        return binaryToText(binary);
      } catch (error) {
        if (!(error instanceof URIError)) throw error;
        if (this.#fatal) throw new TypeError("the data is not valid UTF-8");
        return binaryToText(binary.replace(SEQUENCE, (_, valid) => valid ?? "\xef\xbf\xbd"));
      }
    }
  }

  /** @param {string} text */
  const textToBinary = (text) => unescape(encodeURIComponent(text.toWellFormed()));

  /** Throws a `URIError` unless the bytes are valid UTF-8. @param {string} binary */
  const binaryToText = (binary) => decodeURIComponent(escape(binary));

  /** The last bytes if they begin a character without finishing it, otherwise nothing. @param {string} binary */
  const incompleteEnding = (binary) => INCOMPLETE_ENDING.exec(binary.slice(-3))?.[0] ?? "";

  /** @param {unknown} input */
  function toBytes(input) {
    if (ArrayBuffer.isView(input)) return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
    if (input instanceof ArrayBuffer) return new Uint8Array(input);
    throw new TypeError("decode takes an ArrayBuffer, a typed array or a DataView");
  }

  /** @param {Uint8Array} bytes */
  function readBinary(bytes) {
    const chunks = [];
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
      chunks.push(Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + CHUNK_BYTES)));
    }
    return chunks.join("");
  }

  /** @param {string} binary @param {Uint8Array} bytes */
  function writeBinary(binary, bytes) {
    for (let index = 0, length = binary.length; index < length; index++) bytes[index] = binary.charCodeAt(index);
  }

  return { TextEncoder, TextDecoder };
});
