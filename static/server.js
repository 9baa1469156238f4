// Talks to the annotator protocol. Addresses are relative to the annotator's link.

const TIMEOUT = 15000;
const LONGEST_PAUSE = 8000;

/** One try. Resolves to {status, data}, or to null when it is worth trying again. */
export async function send(method, path, body) {
  try {
    const response = await fetch(path, {
      method,
      headers: { "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT),
    });
    if (response.status >= 500 || [408, 429].includes(response.status)) return null;
    // A proxy's or a captive portal's page is not JSON, and so never counts as an answer.
    return { status: response.status, data: await response.json() };
  } catch {
    return null;
  }
}

/** Tries until the server answers. Every request of the protocol is safe to repeat. */
export async function insist(method, path, body, onTrouble) {
  for (let pause = 500; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const answer = await send(method, path, body);
    if (answer) return answer;
    onTrouble();
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
