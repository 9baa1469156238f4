// The rating page. Django renders it once; this swaps each next item in.

import { Draft } from "./draft.js";
import { draw, focusStart, press, showFeedback, showUnrated } from "./grid.js";
import { insist } from "./server.js";
import { $, all, words } from "./text.js";

const DRAFT_STATES = ["saving", "saved", "offline", "local"];
const PREVIEW = "preview" in $("app").dataset;
const chat = "chat" in $("app").dataset ? await import("./chat.js") : null;

let page = null;
let draft = null;
let busy = false;
let afterFeedback = null; // what comes next, while the notes on a practice page are being read
let conflict = 0; // the revision that the server holds

function view(name) {
  for (const id of ["welcome", "end", "sheet"]) $(id).hidden = id !== name;
  $("begin").hidden = $("greeting").hidden = name !== "welcome";
  $("help").hidden = $("progress").hidden = name !== "sheet";
  $("help").ariaExpanded = false;
}

function showGuidelines(shown) {
  $("welcome").hidden = !shown;
  $("help").ariaExpanded = shown;
}

function say(text, trouble = false) {
  const line = $(page ? "status" : $("end").hidden ? "opening" : "ending");
  line.textContent = text;
  line.className = trouble ? "error" : "muted";
}

function reportDraft(state, cause) {
  // A draft that lands late must not hide a newer message, such as a refused submit.
  const aboutDraft = DRAFT_STATES.some((known) => words(known) === $("status").textContent);
  if (busy || !(aboutDraft || ["saving", "local"].includes(state))) return;
  say(cause ?? words(state), ["offline", "refused"].includes(state));
}

function showEnd(reason, exit) {
  if (["entry", "withdrawn"].includes(reason)) return location.reload();
  for (const part of all("[data-reason]")) part.hidden = part.dataset.reason !== reason;
  $("again").hidden = ["closed", "not_passed"].includes(reason) || PREVIEW;
  $("last").hidden = ["closed", "not_passed", "error"].includes(reason) || PREVIEW;
  Object.assign($("exit"), { hidden: !exit, href: exit ?? "" });
  $("count").textContent = $("ending").textContent = "";
  view("end");
  $("end").focus();
}

function show(offer, message = "") {
  draft?.leave();
  page = offer.page;
  draft = afterFeedback = null;
  if (!page) chat?.follow(null);
  if (!page) return showEnd(offer.reason, offer.exit);
  if (page.layout !== $("app").dataset.layout) return location.reload();
  say(message);
  draft = new Draft(page, reportDraft, PREVIEW);
  const [practice, editing] = [Boolean(page.attempt), page.revision > 0];
  const place = { number: page.done + 1, most: page.most };
  $("count").textContent = words(practice ? "practice" : editing ? "editing" : "page", place);
  Object.assign($("progress"), { max: page.most, value: page.done });
  $("comment").value = draft.comment;
  $("flag").checked = draft.flagged;
  $("comment").hidden = $("flagging").hidden = practice;
  $("back").hidden = practice || page.number === 1 || PREVIEW;
  $("forward").hidden = !editing;
  if ($("skip")) $("skip").hidden = practice || editing;
  $("conflict").hidden = $("onward").hidden = true;
  $("submit").hidden = false;
  view("sheet");
  $("second").hidden = !(page.attempt > 1);
  showGuidelines(page.attempt > 1);
  scrollTo(0, 0);
  drawPage();
  // On a phone the first scale is below the conversation, which must be read first.
  if (!focusStart({ preventScroll: true, anyway: true })) chat?.showUnfinished();
}

function drawPage() {
  draw(page, draft);
  if (!chat) return;
  $("empty-chat").hidden = page.replies.length > 0;
  chat.follow(page, { work: () => draft.whole(), redraw, complain: (text) => say(text, true) });
}

/** The same page, after a turn of its chat. */
function redraw(fresh) {
  const said = (of) => [...(of.conversations ?? [of.context]).flat().filter((m) => m.role !== "user").map((m) => m.content), ...(of.sides ?? [])];
  const before = said(page);
  $("heard").textContent = said(fresh).filter((text) => !before.includes(text)).join(" ");
  page = fresh;
  for (const [key, given] of Object.entries(fresh.draft.answers)) draft.answers[key] = { ...given, ...draft.answers[key] };
  say("");
  drawPage();
  // Someone who is already typing their next message must not find digits turned into ratings.
  if (!page.conversations && !document.activeElement.closest(".composer")?.querySelector("input").value) focusStart({});
}

// While a request is out, the answers stay on screen and cannot change under it.
async function request(method, path, body, trouble = "retrying") {
  const hold = (held) => (busy = $("replies").inert = $("comment").readOnly = $("flag").disabled = held);
  hold(true);
  const answer = await insist(method, path, body, () => {
    if (!page && $("end").hidden) view("welcome");
    say(words(trouble), true);
  });
  hold(false);
  return answer;
}

async function open() {
  if (busy) return;
  const { status, data } = await request("POST", "next", {});
  $("failure").textContent = data.error;
  show(status === 200 ? data : { page: null, reason: "error" });
}

/** An edit that was not submitted is dropped, so that it is never mistaken for what is stored. */
function mayLeave() {
  if (busy || (page?.revision && draft.changed && !confirm(words("unsent")))) return false;
  if (page?.revision) draft.end();
  return true;
}

async function goBack() {
  if (!mayLeave()) return;
  const { status, data } = await request("GET", page ? `earlier/${page.number}` : "earlier");
  if (status === 200) show(data);
  else say(words("earliest"), true);
}

async function submit(stored = page.revision ?? 0) {
  if (busy) return;
  if (afterFeedback) return show(afterFeedback);
  if (chat?.showUnfinished()) return say(words("unfinished"), true);
  const count = showUnrated();
  if (count) return say(words("unrated", { count }), true);
  if (page.revision && !draft.changed) return open();
  say(words("submitting"));
  const body = { ...draft.whole(), revision: stored + 1 };
  const { status, data } = await request("POST", `pages/${page.id}`, body, "unreached");
  if (status === 404 && page.attempt) return open(); // Another tab has moved on.
  if (status !== 200) return refuse(status, data);
  draft.end();
  if (data.feedback) explain(data);
  else show(data, words("submitted"));
}

function refuse(status, data) {
  say(words("refused", { cause: status === 409 ? "" : data.error }), true);
  if (status === 400 && !$("comment").value && !$("comment").hidden) $("comment").focus();
  if (status !== 409) return;
  conflict = data.revision;
  $("conflict-text").textContent = data.error;
  $("conflict").hidden = false;
}

function explain(offer) {
  const marks = Object.values(offer.feedback).flat();
  afterFeedback = offer;
  showFeedback(offer.feedback);
  say(words("marked", { right: marks.filter((mark) => mark.right).length, count: marks.length }));
  $("submit").hidden = true;
  $("onward").hidden = false;
  $("onward").focus({ preventScroll: true });
}

async function skip() {
  if (busy || (Object.keys(draft.answers).length && !confirm(words("leave")))) return;
  const { comment, flagged } = draft;
  const { status, data } = await request("POST", `pages/${page.id}/skip`, { comment, flagged });
  if (status !== 200) return refuse(status, data);
  draft.end();
  show(data, words("skipped"));
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!draft || event.ctrlKey || event.metaKey || event.altKey || target.closest("#comment, .composer")) return;
  if (!busy && !afterFeedback && press(event, (text) => say(text, true))) return event.preventDefault();
  // On any other button, Enter presses that button.
  if (key !== "Enter" || target.closest("a, summary, button:not(.primary)")) return;
  event.preventDefault();
  if (!event.repeat) submit();
});
$("comment").addEventListener("input", ({ target }) => draft.remark("comment", target.value.replace(/[\0\p{Cs}]/gu, "")));
$("flag").addEventListener("change", ({ target }) => draft.remark("flagged", target.checked));
$("sheet").addEventListener("rated", () => chat?.showUnfinished());
$("sheet").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
const clicks = {
  start: open,
  again: open,
  back: goBack,
  last: goBack,
  skip,
  forward: () => mayLeave() && open(),
  onward: () => submit(),
  replace: () => submit(conflict),
  keep: () => (draft.end(), open()),
  help: () => showGuidelines($("welcome").hidden),
};
for (const [id, act] of Object.entries(clicks)) $(id)?.addEventListener("click", act);
if ("resume" in $("app").dataset) open();
else $("start").focus({ preventScroll: true });
