// The probe holds all the state and draws the page. This keeps the page fresh, and sends what is tapped.
"use strict";

const POLL_PATIENCE_MS = 9000;
const RETRY_MS = 1000;
// A step can finish between the two halves of a double tap, and the second must not take the next step.
const DOUBLE_TAP_MS = 500;

const body = document.body;
const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const liveParts = (page) => [...page.querySelectorAll("[data-live]")];
const drawn = new Map(liveParts(document).map((part) => [part.id, part.outerHTML]));
let latest = null;
let poll = null;

function show(page) {
  latest = page;
  for (const part of liveParts(page)) {
    const shown = byId(part.id);
    // A form that is being filled in is left alone until it closes.
    if (drawn.get(part.id) !== part.outerHTML && !shown.querySelector("dialog[open]")) {
      drawn.set(part.id, part.outerHTML);
      shown.replaceWith(document.importNode(part, true));
      // The probe's own button may have taken the step, with the page scrolled far from what came of it.
      if (part.id === "step" && part.querySelector(".alert, .warning")) scrollTo(0, 0);
    }
  }
  if (body.dataset.turn !== page.body.dataset.turn) byId("refusal").hidden = true;
  Object.assign(body.dataset, page.body.dataset);
}

function setOffline(offline) {
  byId("offline").hidden = !offline;
  body.classList.toggle("offline", offline);
}

async function follow() {
  for (let seen = body.dataset.version; ; ) {
    while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    const url = new URL(location);
    url.searchParams.set("seen", seen);
    const asked = (poll = new AbortController());
    const timer = setTimeout(() => asked.abort(), POLL_PATIENCE_MS);
    try {
      const reply = await fetch(url, { signal: asked.signal });
      if (reply.status === 401) return location.reload();
      if (!reply.ok) throw new Error(reply.statusText);
      show(new DOMParser().parseFromString(await reply.text(), "text/html"));
      seen = body.dataset.version;
      setOffline(false);
    } catch {
      seen = "";
      if (asked.signal.reason !== "asleep") {
        setOffline(true);
        await pause(RETRY_MS);
      }
    }
    clearTimeout(timer);
  }
}

// Resolves to whether the probe took it. Nothing is ever sent again unasked.
async function send(action, fields, alert) {
  if (body.classList.contains("waiting")) return false;
  body.classList.add("waiting");
  pause(DOUBLE_TAP_MS).then(() => body.classList.remove("waiting"));
  let refusal = "";
  try {
    const reply = await fetch(`/act/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ turn: body.dataset.turn, core_id: document.querySelector("[data-core]")?.dataset.core, ...fields }),
    });
    if (!reply.ok) refusal = await reply.text();
  } catch {
    refusal = "The probe did not answer. Look at the step it asks for before you tap again.";
  }
  alert.textContent = refusal && `✕ ${refusal}`;
  alert.hidden = !refusal;
  return !refusal;
}

// What is typed is kept until the probe has it, with the key that keeps it from being saved twice.
const draftName = (dialog) => `${dialog.id} ${dialog.querySelector("[name=core_id]")?.value ?? ""}`;
const draftOf = (dialog) => JSON.parse(sessionStorage.getItem(draftName(dialog)) ?? "{}");

function keepDraft(dialog) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const fields = Object.fromEntries(new FormData(dialog.querySelector("form")));
  sessionStorage.setItem(draftName(dialog), JSON.stringify({ ...fields, key }));
}

function openDialog(dialog) {
  const form = dialog.querySelector("form");
  const draft = draftOf(dialog);
  for (const field of form.elements) if (field.name in draft) field.value = draft[field.name];
  dialog.showModal();
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { action, open: dialog, close, ...fields } = button.dataset;
  if (dialog) openDialog(byId(dialog));
  if (close !== undefined) button.closest("dialog").close();
  if (action && (await send(action, fields, byId("refusal")))) {
    if (location.pathname === "/") scrollTo(0, 0);
    else location.assign("/");
  }
});

document.addEventListener("input", ({ target }) => {
  // Horizons that were filled in from the last core would otherwise override the depths being typed.
  if (target.matches("#begin [type=number]")) byId("begin-horizons").value = "";
  keepDraft(target.closest("dialog"));
});
document.addEventListener("close", () => latest && show(latest), true);
document.addEventListener("visibilitychange", () => document.hidden && poll?.abort("asleep"));

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const dialog = form.closest("dialog");
  const fields = { key: draftOf(dialog).key, ...Object.fromEntries(new FormData(form)) };
  if (await send(form.dataset.action, fields, form.querySelector(".alert"))) {
    sessionStorage.removeItem(draftName(dialog));
    form.reset();
    dialog.close();
  }
});

follow();
