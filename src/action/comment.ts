// The one comment that holds a pull request's plan.
import { Failure, messageOf } from "../core/diagnostic.js";
import { isList, numberAt, textAt, type Value } from "../core/value.js";
import { type Blocks, fit } from "../formats/markdown.js";

export interface PullRequest {
  readonly apiUrl: string;
  readonly repository: string;
  readonly number: number;
  readonly token: string;
  /** Tells apart the comments of jobs that plan different things. */
  readonly key: string;
}

const LONGEST_COMMENT = 65_536;
const TIMEOUT = 30_000;

/** The token may read but not write, as on a pull request from a fork. */
class ReadOnly extends Error {}

async function call(
  { token }: PullRequest,
  method: string,
  url: string,
  body?: Value,
): Promise<{ value: Value; next?: string }> {
  const headers = {
    Accept: "application/vnd.github+json",
    Authorization: `Bearer ${token}`,
    "Content-Type": "application/json",
    "User-Agent": "rollstamp",
  };
  const failure = (problem: string): Failure =>
    new Failure("github", {
      message: `the comment cannot be written: ${problem}`,
      hint: "check github-token, and run the job again",
    });
  const response = await fetch(url, {
    method,
    headers,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT),
  }).catch((error: unknown) => {
    throw failure(messageOf(error));
  });
  const value = (await response.json().catch(() => null)) as Value;
  const said = `${response.status} ${textAt(value, "message") ?? response.statusText}`;
  if (response.status === 403) throw new ReadOnly(said);
  if (!response.ok) throw failure(`GitHub answered ${said}`);
  const next = /<([^>]+)>;\s*rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
  // The token goes to the API's own host only.
  return {
    value,
    next: next && new URL(next, url).origin === new URL(url).origin ? new URL(next, url).href : undefined,
  };
}

/** Anyone can write the marker, so a person's comment is ours only if the token is that person's. */
async function isOurs(request: PullRequest, comment: Value): Promise<boolean> {
  if (textAt(comment, "user", "type") !== "User") return true;
  const me = await call(request, "GET", `${request.apiUrl}/user`).catch(() => undefined);
  return me !== undefined && textAt(me.value, "login") === textAt(comment, "user", "login");
}

async function findComment(request: PullRequest, comments: string, marker: string): Promise<Value | undefined> {
  for (let url: string | undefined = `${comments}?per_page=100`; url;) {
    const { value, next } = await call(request, "GET", url);
    for (const comment of isList(value) ? value : []) {
      if (textAt(comment, "body")?.startsWith(marker) && (await isOurs(request, comment))) return comment;
    }
    url = next;
  }
  return undefined;
}

/** Returns GitHub's refusal if the token may not write. */
export async function keepComment(request: PullRequest, markdown: Blocks): Promise<string | undefined> {
  const issues = `${request.apiUrl}/repos/${request.repository}/issues`;
  const comments = `${issues}/${request.number}/comments`;
  const marker = `<!-- rollstamp plan ${Buffer.from(request.key).toString("hex")}-->`;
  const body = fit([`${marker}\n`, ...markdown], LONGEST_COMMENT);
  try {
    const existing = await findComment(request, comments, marker);
    if (!existing) await call(request, "POST", comments, { body });
    else if (textAt(existing, "body") !== body)
      await call(request, "PATCH", `${issues}/comments/${numberAt(existing, "id")}`, { body });
    return undefined;
  } catch (error) {
    if (error instanceof ReadOnly) return error.message;
    throw error;
  }
}
