// The probe holds all the state and draws the page. This keeps the page fresh, and sends what is tapped.
"use strict";

const POLL_PATIENCE_MS = 9000;
const RETRY_MS = 1000;
// A step can finish between the two halves of a double tap, and the second must not take the next step.
const DOUBLE_TAP_MS = 500;
// A skip takes no time, so a slow second tap would find the next depth already there.
const AFTER_SKIP_MS = 1500;
const SCANNING_ACTIONS = ["begin", "resume", "redo"];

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
    // A new position wakes nobody, so a page that shows the way asks more often.
    if (document.querySelector("[data-walking]")) url.searchParams.set("walking", "");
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
async function send(source, action, fields, alert) {
  if (body.classList.contains("waiting")) return false;
  body.classList.add("waiting");
  pause(action === "skip" ? AFTER_SKIP_MS : DOUBLE_TAP_MS).then(() => body.classList.remove("waiting"));
  const core = source.closest("[data-core]") ?? document.querySelector("[data-core]");
  let refusal = "";
  try {
    const reply = await fetch(`/act/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ turn: body.dataset.turn, core_id: core?.dataset.core, ...fields }),
    });
    if (!reply.ok) refusal = await reply.text();
  } catch {
    refusal = "The probe did not answer. Look at the step it asks for before you tap again.";
  }
  alert.textContent = refusal && `✕ ${refusal}`;
  alert.hidden = !refusal;
  if (!refusal && SCANNING_ACTIONS.includes(action) && location.pathname !== "/") location.assign("/");
  return !refusal;
}

// What is typed is kept until the probe has it, with the key that keeps it from being saved twice.
const fieldsOf = (form) => Object.fromEntries(new FormData(form));
const draftOf = (dialog) => JSON.parse(sessionStorage.getItem(dialog.dataset.draft) ?? "{}");

function keepDraft(dialog) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(dialog.dataset.draft, JSON.stringify({ ...fieldsOf(dialog.querySelector("form")), key }));
}

// Shows the depths as the probe reads them, and whether the name is taken, before anything is begun.
async function preview(form) {
  const [depths, twin] = [form.querySelector("output"), form.querySelector(".twin")];
  if (!depths) return;
  const query = () => String(new URLSearchParams(new FormData(form)));
  const asked = query();
  const read = await fetch(`/preview?${asked}`).then((reply) => reply.json()).catch(() => null);
  if (asked !== query()) return;
  depths.textContent = read?.depths ?? "";
  if (twin) {
    twin.hidden = !read?.name;
    twin.firstChild.textContent = read?.name;
  }
}

function openDialog(dialog) {
  const form = dialog.querySelector("form");
  const draft = draftOf(dialog);
  for (const field of form.elements) {
    if (field.name in draft && !["hidden", "checkbox"].includes(field.type)) field.value = draft[field.name];
  }
  dialog.showModal();
  preview(form);
}

// The probe has no time zone of its own, so it is told the phone's. A page that was drawn without it is drawn again.
function tellZone() {
  const zone = `zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
  const isTold = () => document.cookie.split("; ").includes(zone);
  if (isTold()) return;
  document.cookie = `${zone}; path=/; max-age=34560000; samesite=lax`;
  if (isTold() && document.querySelector("time, [data-zoned]")) location.reload();
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { action, open: dialog, close, ...fields } = button.dataset;
  if (dialog) openDialog(byId(dialog));
  if (close !== undefined) button.closest("dialog").close();
  const taken = action && (await send(button, action, fields, byId("refusal")));
  if (taken && location.pathname === "/" && action !== "tick") scrollTo(0, 0);
});

document.addEventListener("input", ({ target }) => {
  const dialog = target.closest("dialog");
  if (!dialog) return;
  // Horizons that were filled in from the last core would otherwise override the depths being typed.
  if (target.matches("#begin [inputmode=decimal]")) target.form.elements.horizons.value = "";
  if (dialog.dataset.draft) keepDraft(dialog);
  preview(target.form);
});
document.addEventListener("close", () => latest && show(latest), true);
document.addEventListener("visibilitychange", () => document.hidden && poll?.abort("asleep"));

// What is folded away is not asked for.
document.addEventListener("formdata", ({ target, formData }) => {
  for (const field of target.querySelectorAll("details:not([open]) [name]")) formData.delete(field.name);
}, true);

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const dialog = form.closest("dialog");
  if (!dialog) return;
  event.preventDefault();
  if (await send(form, form.dataset.action, { key: draftOf(dialog).key, ...fieldsOf(form) }, form.querySelector(".alert"))) {
    sessionStorage.removeItem(dialog.dataset.draft);
    form.reset();
    dialog.close();
    if (location.pathname === "/") scrollTo(0, 0);
  } else {
    preview(form);
  }
});

tellZone();
if (body.dataset.version) follow();
