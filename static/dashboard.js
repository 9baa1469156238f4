// A part of the page marked data-live is fetched again until the server stops marking it so.
async function refresh(tick) {
  for (const part of document.querySelectorAll("[data-live]")) {
    if (document.hidden || tick % (part.dataset.every ?? 1) || part.contains(document.activeElement)) continue;
    const response = await fetch(part.dataset.live).catch(() => null);
    if (!response?.ok || response.redirected) continue;
    part.outerHTML = await response.text();
  }
  if (document.querySelector("[data-reload]")) location.reload();
  else if (document.querySelector("[data-live]")) setTimeout(refresh, 1000, tick + 1);
}
setTimeout(refresh, 500, 1);

function showEnds() {
  for (const list of document.querySelectorAll("[data-to-end]")) list.scrollTop = list.scrollHeight;
}
showEnds();

function addRow(button) {
  const [total, template] = [document.getElementById(button.dataset.add), button.previousElementSibling];
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__prefix__", total.value++));
  template.previousElementSibling.querySelector("input, textarea").focus();
}

function copy(button) {
  const field = button.previousElementSibling;
  field.select();
  // The newer clipboard interface is missing on a classroom's plain HTTP.
  if (document.execCommand("copy")) button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const question = target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  if (target.matches("input.link")) target.select();
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches("[data-add]")) addRow(target);
  if (target.matches("[data-fill]")) {
    const field = document.getElementById(target.dataset.fill);
    if (!field.value.trim() || confirm("Replace what is there?")) field.value = target.dataset.text;
    field.focus();
  }
});

// A choice marked data-update redraws the parts marked data-result, and leaves the rest as typed.
// A large corpus takes seconds to read, so changes made meanwhile share one further request.
let wanted = 0;
async function update(form) {
  if (wanted++) return;
  const parts = [...form.querySelectorAll("[data-result]")];
  for (const part of parts) part.ariaBusy = true;
  let html;
  for (let asked = 0; asked < wanted; ) {
    asked = wanted;
    html = await fetch(location.href, { method: "POST", body: new FormData(form) }).then((response) => response.text(), () => "");
  }
  wanted = 0;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  for (const part of parts) {
    part.ariaBusy = null;
    part.replaceChildren(...(fresh.getElementById(part.id)?.childNodes ?? ["The preview could not be updated."]));
  }
  showEnds();
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.most) {
    const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
    target.setCustomValidity(size > target.dataset.most ? `An upload can be at most ${target.dataset.most / 2 ** 20} MiB.` : "");
    target.reportValidity();
  }
  // These two change which columns there are, and what can be chosen for them.
  if (["kind", "reading-split"].includes(target.name)) target.form.requestSubmit();
  else if (target.closest("[data-update]")) update(target.form);
});

// Slow forms say so, and a second click does not send them again.
document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!form.dataset.busy) return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = true;
  if (submitter) submitter.textContent = form.dataset.busy;
});
addEventListener("pageshow", (event) => event.persisted && document.querySelector("[aria-busy]") && location.reload());
