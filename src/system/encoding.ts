import { isUtf8 } from "node:buffer";

/** Text, and the way back to the same bytes. A byte order mark stays in the text. */
export interface Decoded {
  readonly text: string;
  readonly encode: (text: string) => Buffer;
}

const REPLACEMENT = "\ufffd";

function utf8(text: string): Buffer {
  if (text.length < 2 ** 20) return Buffer.from(text);
  // Measuring large text first takes as long as writing it, and room that stays unused costs no memory.
  const room = Buffer.allocUnsafe(text.length * 3);
  return room.subarray(0, room.write(text));
}

const utf16le = (text: string): Buffer => Buffer.from(text, "utf16le");
const utf16be = (text: string): Buffer => utf16le(text).swap16();

export function decode(bytes: Buffer): Decoded {
  const mark = bytes.length >= 2 && bytes.length % 2 === 0 ? bytes.readUInt16BE() : 0;
  if (mark === 0xfffe) return { text: bytes.toString("utf16le"), encode: utf16le };
  if (mark === 0xfeff) return { text: Buffer.from(bytes).swap16().toString("utf16le"), encode: utf16be };
  const text = bytes.toString();
  return { text, encode: isUtf8(bytes) ? utf8 : restoring(bytes, text) };
}

/** kubectl reads bytes that are not UTF-8, as in a Latin-1 comment, as U+FFFD. So do we, and write them back as found. */
function restoring(bytes: Buffer, text: string): Decoded["encode"] {
  return (edited) => {
    const [before, after] = [text.split(REPLACEMENT), edited.split(REPLACEMENT)];
    // An edit copied or removed one of them. U+FFFD itself means the same to kubectl.
    if (before.length !== after.length) return utf8(edited);
    let at = 0;
    const parts = after.flatMap((part, index) => {
      at += Buffer.byteLength(before[index] ?? "");
      const start = at;
      while (at < bytes.length && bytes.toString("utf8", start, at + 1) === REPLACEMENT) at++;
      return [utf8(part), bytes.subarray(start, at)];
    });
    return Buffer.concat(parts);
  };
}
