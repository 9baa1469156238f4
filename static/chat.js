// Live chat: sending a message, and waiting for its reply. The server holds the conversation.

import { showUnrated } from "./grid.js";
import { insist, send } from "./server.js";
import { all, words } from "./text.js";

const POLL_EVERY = 400;

const composers = all(".composer");
let page = null;
let host = null; // gives the draft, redraws the page, and shows a refusal
let timer;
let sent = 0; // An answer to a poll that began before the latest message is out of date.

const typedKey = (index) => `rejoinder ${location.pathname} typed ${page.id} ${index}`;

// Storage can be full or forbidden.
function typed(index, text) {
  try {
    if (text === undefined) return localStorage.getItem(typedKey(index));
    if (text) localStorage.setItem(typedKey(index), text);
    else localStorage.removeItem(typedKey(index));
  } catch {}
}

/** For each page that is drawn. `page` is null when there is none. */
export function follow(shown, pageHost) {
  [page, host] = [shown, pageHost];
  clearTimeout(timer);
  composers.forEach((composer, index) => {
    const chat = page?.revision === 0 && page.chats[index];
    composer.hidden = !chat;
    if (!chat) return;
    const [input, button, line] = ["input", "button", "p"].map((tag) => composer.querySelector(tag));
    const state = chat.state === "open" && chat.needed ? "needed" : chat.state;
    line.textContent = words(state, { count: chat.needed });
    line.className = state === "failed" ? "error" : "muted";
    input.value = typed(index) ?? (chat.message || (chat.number === 1 && chat.state === "open" ? page.suggestion : ""));
    button.disabled = ["waiting", "ended"].includes(chat.state);
    input.disabled = chat.state === "ended";
  });
  if (page?.chats?.some((chat) => chat.state === "waiting")) timer = setTimeout(poll, POLL_EVERY);
}

/** Moves to a chat that needs more messages, and says whether there is one. */
export function showUnfinished() {
  const index = page?.chats?.findIndex((chat) => chat.needed || chat.state === "waiting") ?? -1;
  composers[index]?.querySelector("input").focus();
  return index >= 0;
}

async function poll() {
  const [asked, before] = [page, sent];
  const answer = await send("GET", `pages/${page.id}/listen`);
  if (page !== asked || sent !== before) return;
  const states = (of) => JSON.stringify(of.chats);
  if (answer?.status === 200 && states(answer.data.page) !== states(page)) host.redraw(answer.data.page);
  else timer = setTimeout(poll, POLL_EVERY);
}

async function say(index) {
  const [input, button] = ["input", "button"].map((tag) => composers[index].querySelector(tag));
  const [text, asked] = [input.value.replace(/[\0\p{Cs}]/gu, "").trim(), page];
  if (!text || button.disabled) return;
  // Turn by turn, a reply is judged before the chat goes on.
  if (!page.conversations && showUnrated()) return host.complain(words("judge"));
  button.disabled = input.readOnly = true;
  sent += 1;
  const body = { ...host.work(), text, chat: index, number: page.chats[index].number };
  const { status, data } = await insist("POST", `pages/${page.id}/say`, body, () => host.complain(words("retrying")));
  input.readOnly = false;
  if (page?.id !== asked.id) return;
  if (status === 200) {
    typed(index, "");
    return host.redraw(data.page);
  }
  host.complain(data.error);
  follow(page, host);
  if (status === 409) poll(); // Another tab is ahead.
}

composers.forEach((composer, index) => {
  composer.addEventListener("input", ({ target }) => typed(index, target.value));
  composer.querySelector("button").addEventListener("click", () => say(index));
  composer.querySelector("input").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    say(index);
  });
});
