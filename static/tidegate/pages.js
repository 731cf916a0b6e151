// The little that HTML and htmx leave over. Elements ask for it with data- attributes.
"use strict";

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  const label = button.firstElementChild;
  try {
    await navigator.clipboard.writeText(source.textContent);
    label.textContent = "Copied";
  } catch {
    // Plain HTTP has no clipboard API, except on localhost.
    getSelection().selectAllChildren(source);
    label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 2000);
});

on("click", "[data-add-row]", (button) => {
  const template = button.closest("fieldset").querySelector("template");
  template.before(template.content.cloneNode(true));
  template.previousElementSibling.querySelector("input").focus();
});

on("click", "[data-remove-row]", (button) => {
  button.closest("fieldset").querySelector("[data-add-row]").focus();
  button.closest(".map-row").remove();
});

on("change", "[data-fills]", async ({ dataset, files: [file] }) => {
  if (file) document.getElementById(dataset.fills).value = await file.text();
});

// A field that does not apply is hidden, unless it holds something: that is still sent and checked.
function showWhatApplies() {
  for (const field of document.querySelectorAll("[data-shown-when]")) {
    const { name, values } = JSON.parse(field.dataset.shownWhen);
    const other = field.closest("form").elements[name];
    const chosen = other?.type === "checkbox" ? String(other.checked) : other?.value;
    const isFilled = [...field.querySelectorAll("input, textarea")].some((input) => input.value);
    const hasErrors = field.querySelector(".errors p") !== null;
    field.hidden = Boolean(other) && !values.includes(chosen) && !isFilled && !hasErrors;
  }
}
on("change", "select, [type=checkbox]", showWhatApplies);
document.addEventListener("htmx:afterSwap", showWhatApplies);
addEventListener("pageshow", showWhatApplies);
showWhatApplies();

on("submit", "[data-confirm]", (form, event) => {
  if (!confirm(form.dataset.confirm)) event.preventDefault();
});

// Turning the page of a long list must not silently drop what was chosen on this one.
let hasUnsavedChanges = false;
on("change", "[data-guard-changes]", () => (hasUnsavedChanges = true));
on("submit", "[data-guard-changes]", () => (hasUnsavedChanges = false));
addEventListener("beforeunload", (event) => {
  if (hasUnsavedChanges) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (menu && !menu.contains(event.target)) menu.open = false;
});

on("keydown", ".menu[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// Only errors are swapped into a form, so its inputs have to be told about them.
on("htmx:afterSettle", "[data-outcome]", (outcome) => {
  let first;
  for (const errors of outcome.closest("form").querySelectorAll(".errors")) {
    const control = errors.parentElement.querySelector("input, select, textarea");
    const isInvalid = errors.childElementCount > 0;
    control?.setAttribute("aria-invalid", isInvalid);
    if (!isInvalid) continue;
    errors.closest("details")?.setAttribute("open", "");
    first ??= control;
  }
  first?.focus();
  (first ?? outcome).scrollIntoView({ block: first ? "center" : "nearest" });
});

const FAILURES = {
  0: "Tidegate cannot be reached. Check that it is running.",
  403: "This page is out of date. Reload it and try again.",
  413: "That is too large to send.",
};

document.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  const toast = document.getElementById("request-failed");
  toast.hidden = xhr.status > 0 && xhr.status < 400;
  if (!toast.hidden) toast.textContent = FAILURES[xhr.status] ?? `That failed with error ${xhr.status}.`;
});

// Reloading a page that shows a new key must not post again and make another.
const reloadAs = document.querySelector("[data-reload-as]");
if (reloadAs) history.replaceState(null, "", reloadAs.dataset.reloadAs);
