// The conversation and the grid of scales: drawing them, and rating by key or by click.

import { $, all, element, words, write } from "./text.js";

const talks = all(".dialogue ol");
let draft = null;
let scales = [];
let current = 0;
let negative = false; // A minus sign was typed, and waits for its digit.

const valueOf = (input) => (input.dataset.digit ? input.value : Number(input.value));
const numberField = (scale) => scale.querySelector("[type=number]");

function isRated(scale) {
  const field = numberField(scale);
  return field ? field.value !== "" && field.validity.valid : scale.querySelector(":checked") !== null;
}

export function draw(page, pageDraft) {
  draft = pageDraft;
  (page.conversations ?? [page.context]).forEach((messages, index) => talks[index].replaceChildren(...messages.map(messageNode)));
  $("grounding").hidden = !page.grounding.length;
  $("grounding").replaceChildren(
    ...page.grounding.flatMap(({ label, text }) => [element("dt", "", label), Object.assign(element("dd", "", text), { dir: "auto" })]),
  );
  $("sides").hidden = !page.sides?.length;
  $("sides").replaceChildren(...(page.sides ?? []).map((text, index) => saidNode("div", "", words("side", { number: index + 1 }), text)));
  $("replies").replaceChildren(...page.replies.map(replyNode));
  scales = all(".scale", $("replies"));
  current = scales.length;
  showLastMessage();
}

/** Moves to the first scale that is unrated or, failing that, to the first of all if asked. */
export function focusStart(options) {
  const index = scales.findIndex((scale) => !isRated(scale));
  if (index >= 0 || (options.anyway && scales.length)) focusScale(Math.max(index, 0), options);
  return index >= 0;
}

/** Marks what is unrated and moves to the first of it. Returns how much there is. */
export function showUnrated() {
  const unrated = scales.filter((scale) => !isRated(scale));
  for (const scale of unrated) scale.classList.add("missing");
  if (unrated.length) focusScale(scales.indexOf(unrated[0]));
  return unrated.length;
}

export function showFeedback(feedback) {
  for (const [key, marks] of Object.entries(feedback)) {
    const row = $(`text-${key}`).closest(".reply");
    for (const { criterion, low, high, right, feedback: why } of marks) {
      const scale = all(".scale", row).find((found) => found.dataset.criterion === criterion);
      const label = (value) => scale.querySelector(`[value="${value}"] + span`)?.textContent ?? value;
      const values = { criterion: scale.ariaLabel, expected: low === high ? label(low) : `${low}–${high}` };
      const text = `${words(right ? "right" : "wrong", values)} ${why}`;
      row.append(element("p", `notice ${right ? "good" : "warning"}`, text));
    }
  }
  for (const input of all("input", $("replies"))) input.disabled = true;
}

/** Whether the key rates or moves. `complain` is told when a digit is off the scale. */
export function press(event, complain) {
  if (event.target.type === "number") {
    if (event.key === "Enter") focusScale(current + 1);
    return event.key === "Enter";
  }
  // By position as well, because some keyboard layouts need Shift for digits.
  const digit = /^\d$/.exec(event.key)?.[0] ?? (event.key === "-" && takesMinus() ? null : /^Digit(\d)$/.exec(event.code)?.[1]);
  const wasNegative = negative;
  negative = event.key === "-" && takesMinus();
  if (!digit && event.key !== "Backspace") return negative;
  if (event.repeat) return true;
  if (digit) rateByDigit(wasNegative ? `-${digit}` : digit, complain);
  else focusScale(Math.max(current - 1, 0));
  return true;
}

function showLastMessage() {
  // A stored conversation that is judged as a whole is read from its start.
  const fromStart = $("sheet").matches(".whole-dialogue:not(.live)");
  for (const talk of talks) {
    talk.scrollTop = fromStart ? 0 : talk.scrollHeight;
    talk.parentNode.querySelector(".earlier").hidden = talk.scrollTop === 0;
  }
}

function takesMinus() {
  return scales[current]?.dataset.low < 0;
}

function rateByDigit(digit, complain) {
  const scale = scales[current];
  if (!scale) return;
  const withValue = (value) => all("[type=radio]", scale).find((input) => (input.dataset.digit ?? input.value) === value);
  const input = withValue(digit) ?? (digit === "0" && withValue("10"));
  if (!input) return complain(words("range", scale.dataset));
  input.checked = true;
  record(input);
  focusScale(current + 1);
}

function messageNode({ role, content }) {
  return saidNode("li", role, words(role), content);
}

function saidNode(tag, className, label, content) {
  const [node, text] = [element(tag, className), Object.assign(element("p", ""), { dir: "auto" })];
  write(text, content);
  node.append(element("b", "", label), text);
  return node;
}

function replyNode({ key, text }) {
  const row = $("reply").content.firstElementChild.cloneNode(true);
  const given = draft.answers[key] ?? {};
  row.dataset.key = key;
  write(Object.assign(row.querySelector("p"), { id: `text-${key}`, className: text === null ? "unseen" : "" }), text ?? words("answers"));
  row.setAttribute("aria-labelledby", `text-${key}`);
  for (const scale of all(".scale", row)) {
    const { criterion } = scale.dataset;
    for (const input of all("input", scale)) {
      input.name = `${key}-${criterion}`;
      if (input.type === "number") input.value = given[criterion] ?? "";
      else input.checked = given[criterion] === valueOf(input);
    }
  }
  for (const box of all(".tags input", row)) box.checked = given.tags?.includes(box.value);
  tagsOf(row);
  return row;
}

/** Also shows them beside the closed list. */
function tagsOf(row) {
  const tags = all(".tags :checked", row).map((box) => box.value);
  row.querySelector(".tags b")?.replaceChildren(tags.length ? ` · ${tags.join(", ")}` : "");
  return tags;
}

function focusScale(index, options) {
  if (index >= scales.length) {
    current = scales.length;
    $("submit").focus();
    return $("sheet").dispatchEvent(new Event("rated"));
  }
  const input = scales[index].querySelector(":checked") ?? scales[index].querySelector("input");
  input.focus({ preventScroll: true });
  if (input.type === "number") input.select();
  if (!options?.preventScroll) input.scrollIntoView({ block: "nearest" });
  follow(scales[index]);
}

function follow(scale) {
  current = scales.indexOf(scale);
  const { criterion } = scale.dataset;
  for (const guide of all("[data-guide]")) guide.hidden = guide.dataset.guide !== criterion;
  for (const head of all("[data-head]")) head.classList.toggle("current", head.dataset.head === criterion);
}

function record(input) {
  const [row, scale] = [input.closest(".reply"), input.closest(".scale")];
  if (!scale) return draft.rate(row.dataset.key, "tags", tagsOf(row));
  follow(scale);
  scale.classList.toggle("missing", !isRated(scale));
  if (isRated(scale)) draft.rate(row.dataset.key, scale.dataset.criterion, valueOf(input));
}

let width = innerWidth; // A phone also resizes whenever its address bar slides away.
addEventListener("resize", () => width !== (width = innerWidth) && showLastMessage());
$("replies").addEventListener("input", (event) => record(event.target));
$("replies").addEventListener("focusin", ({ target }) => target.closest(".scale") && follow(target.closest(".scale")));
