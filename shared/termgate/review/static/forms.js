// Forms other than row decisions: concept edits, bulk approval, comments, filters, files and the fill.
import { readChangedFields, saveDraft, trackSubmission } from "./drafts.js";
import * as list from "./list.js";
import { $, $$, enqueue, navigate, postJson, refreshCounts, rootPath, showMessage } from "./requests.js";

const POLL_INTERVAL_MS = 1000;
const FOCUS_STORAGE_KEY = "termgate focus";

// Returns the row or page-level form under whose key the drafts of `form` are stored.
export const getDraftOwner = (form) => form.closest("[data-key]") ?? list.currentRow;

function serializeForm(form) {
  const body = {};
  for (const { name, type, checked, value, valueAsNumber, dataset } of $$("[name]:not([type=file])", form)) {
    const [outerName, innerName] = name.split(".");
    if (dataset.correction) (body.corrections ??= []).push(...(checked ? [JSON.parse(dataset.correction)] : []));
    else if (innerName) (body[outerName] ??= {})[innerName] = type === "checkbox" ? checked : value;
    else body[name] = type === "checkbox" ? checked : type === "number" ? valueAsNumber : value;
  }
  return body;
}

function trackFormSubmission(form) {
  return form.dataset.draft ? trackSubmission(getDraftOwner(form), form.dataset.draft, readChangedFields(form)) : () => {};
}

export function submitPageForm(form) {
  const body = serializeForm(form), onSettled = trackFormSubmission(form);
  if (body.corrections?.length === 0) return showMessage("Select at least one translation.", true);
  enqueue(async () => {
    const response = await postJson(form.dataset.post, body).catch((error) => ({ ...error.body, error }));
    onSettled(!response.error);
    if (!response.error) return navigate(response.redirect, response.warning || response.message, Boolean(response.warning));
    if (response.reload) return navigate(location.href, response.error.message, true);
    showMessage(response.error.message, true);
    if (!response.prompt_html) return;
    $(".confirmation", form).innerHTML = response.prompt_html;
    $(".confirmation input", form).scrollIntoView({ block: "center" });
  });
}

export function submitDiscussionForm(form, button) {
  const body = { ...serializeForm(form), action: button.value }, onSettled = trackFormSubmission(form);
  button.disabled = true;
  document.activeElement.blur();
  enqueue(async () => {
    const { items } = await postJson(`${rootPath}/discussion`, body).finally(() => (button.disabled = false));
    onSettled(true);
    if (!list.splitView) return navigate();
    list.replaceRows(items);
    showMessage(`${{ comment: "Comment added", question: "Question added", answer: "Answer added" }[body.action] ?? "Resolved"}.`);
    refreshCounts();
  });
}

export function submitFilterForm(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  enqueue(() => navigate(query.size ? `${form.action}?${query}` : form.action));
}

// A merge adds `name` to the concept, so it is removed from the form's draft.
export function removeMergedName(form, name) {
  for (const input of [form.elements.term, form.elements.synonyms]) {
    input.value = input.value.split("\n").filter((line) => line.trim() !== name.trim()).join("\n") || input.defaultValue;
  }
  saveDraft(form, form);
}

function readAsBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1)),
      onerror: () => reject(new Error(`${file.name} cannot be read. If it has changed, choose it again.`)),
    });
    reader.readAsDataURL(file);
  });
}

// The server stores no upload between requests: the file is sent for the preview, and again with the preview's hash.
export function submitUploadForm(form, button) {
  const [file] = form.elements.file.files, maxBytes = Number(form.dataset.maxBytes);
  if (file.size > maxBytes) return showMessage(`${file.name} is over the limit of ${maxBytes / 1e6} MB.`, true);
  enqueue(async () => {
    const body = { ...serializeForm(form), name: file.name, content: await readAsBase64(file), preview_hash: button?.value ?? "" };
    $("#upload-preview").replaceChildren();
    const response = await postJson(`${rootPath}/files/upload`, body);
    if (!response.preview_html) return navigate(location.href, response.message);
    $("#upload-preview").innerHTML = response.preview_html;
    $("#upload-preview").scrollIntoView({ block: "nearest" });
    showMessage(response.warning ?? "", Boolean(response.warning));
  });
}

export function submitDownloadForm(form) {
  enqueue(async () => {
    const { name, content, omissions } = await postJson(`${rootPath}/files/download`, serializeForm(form));
    const href = URL.createObjectURL(new Blob([Uint8Array.fromBase64(content)]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    $("#omissions").replaceChildren(...omissions.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
    showMessage(`Downloaded ${name}.`);
  });
}

async function pollFill() {
  const page = await refreshCounts();
  if (page && !$("[data-poll]", page)) enqueue(() => navigate());
  else setTimeout(pollFill, POLL_INTERVAL_MS);
}

// A filter menu applies a pointer's choice at once. Arrow keys only move through it, until Enter or Tab.
function initializeFilterMenu(menu) {
  let isKeyDown = false;
  menu.addEventListener("keydown", (event) => {
    const isChanged = menu.value !== ($("[selected]", menu)?.value ?? "");
    if (isChanged && ["Enter", "Tab"].includes(event.key)) {
      event.preventDefault();
      sessionStorage.setItem(FOCUS_STORAGE_KEY, menu.id);
      return menu.form.requestSubmit();
    }
    isKeyDown = true;
    setTimeout(() => (isKeyDown = false));
  });
  menu.addEventListener("change", () => isKeyDown || menu.form.requestSubmit());
}

export function initializeForms() {
  $$(".filters select").forEach(initializeFilterMenu);
  document.getElementById(sessionStorage.getItem(FOCUS_STORAGE_KEY))?.focus();
  sessionStorage.removeItem(FOCUS_STORAGE_KEY);
  if ($("[data-poll]")) setTimeout(pollFill, POLL_INTERVAL_MS);
}
