// Calls the HTTP API. A refusal becomes an Error with the server's own sentence.

import { link } from "./dom.js";

export async function call(route, parameters, options) {
  const reply = await fetch(link(`/api/${route}`, parameters), options).catch(() => {
    throw new Error("The server does not answer. Start it again with: scenestore serve");
  });
  if (reply.ok) return reply;
  // The server has another token since it was started again, and the page asks for it.
  if (reply.status === 401) location.reload();
  const body = await reply.json().catch(() => ({ error: `The server answered with status ${reply.status}.` }));
  throw new Error(body.error);
}

export const asJson = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

export const get = async (route, parameters) => (await call(route, parameters)).json();
export const post = async (route, body, parameters) => (await call(route, parameters, asJson(body))).json();
export const thumbnail = (id) => `/api/images/${id}/thumbnail`;

/** Wraps a request so that only the answer to its latest call arrives. */
export function latest(request) {
  let turn = 0;
  return (...given) =>
    new Promise((resolve, reject) => {
      const own = ++turn;
      const ifLatest = (settle) => (value) => own === turn && settle(value);
      request(...given).then(ifLatest(resolve), ifLatest(reject));
    });
}
