/** The next character that is neither blank nor in a comment. A regular expression would overflow on a long run. */
export function nextContent(text: string, from: number): number {
  for (let at = from; at < text.length; at++) {
    const character = text[at];
    if (character === "#") at = text.includes("\n", at) ? text.indexOf("\n", at) : text.length;
    else if (character !== " " && character !== "\n" && character !== "\t") return at;
  }
  return text.length;
}
