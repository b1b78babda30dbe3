// The entry point: maps keys, clicks and form events to commands.
import { clearLocalEntries, discardEntry, renderUnsavedList, restoreDraft, saveDraft, setDraft, syncDrafts } from "./drafts.js";
import * as forms from "./forms.js";
import { getShortcutKey } from "./keyboard.js";
import * as list from "./list.js";
import { $, $$, enqueue, isIdle, navigate, postJson, refreshCounts, rootPath, showLastChange, showMessage, updateBusyState } from "./requests.js";

const pageForm = $("form[data-draft][data-post]");

// Without `stepId`, reverts the last change. If it is queued behind a decision that has no effect, it does nothing.
function undoStep(stepId) {
  const ineffectiveCount = list.ineffectiveDecisionCount;
  enqueue(async () => {
    const id = stepId ?? $("#last-change").dataset.step;
    if (!stepId && list.ineffectiveDecisionCount > ineffectiveCount) return;
    if (!id) return showMessage("There is nothing to undo here. Earlier changes are under Your changes.");
    const response = await postJson(`${rootPath}/undo`, { id }).catch((error) => (error.status === 409 ? { problem: error.message } : Promise.reject(error)));
    const message = response.problem ?? response.message, isError = Boolean(response.problem);
    if (!list.splitView || !response.items?.length || !list.replaceRows(response.items)) return navigate(location.href, message, isError);
    if (!list.getFocusedInput()) list.showRow(list.findRow(response.items[0].key));
    showMessage(message, isError);
    showLastChange(response.step);
    refreshCounts();
  });
}

const followPageLink = (rel) => $(`a[rel=${rel}]`) && enqueue(() => navigate($(`a[rel=${rel}]`).href));

function moveRow(offset) {
  if (list.splitView) return list.moveCurrentRow(offset);
  const links = $$(".grid tbody th a");
  links[links.indexOf(document.activeElement.closest("tr")?.querySelector("a")) + offset]?.focus();
}

async function signOut() {
  if (!(await syncDrafts()) && !confirm("Some of what you typed is only in this browser, and signing out discards it. Sign out?")) return;
  await postJson(`${rootPath}/leave`).catch((error) => error.status === 401 || Promise.reject(error));
  clearLocalEntries();
  navigate(`${rootPath}/`);
}

const COMMANDS = {
  undo: () => undoStep(),
  showHelp: () => $("#help").showModal(),
  signOut: () => enqueue(signOut),
  openEditor: () => list.toggleEditor(true),
  clearSelection: () => list.selectAllRows(false),
  showList: list.closeRow,
  nextRow: () => moveRow(1),
  previousRow: () => moveRow(-1),
};
const REPEATABLE_SHORTCUTS = {
  j: COMMANDS.nextRow,
  k: COMMANDS.previousRow,
  ...($(".split-view, .grid") && { arrowdown: COMMANDS.nextRow, arrowup: COMMANDS.previousRow }),
};
const SHORTCUTS = {
  ...REPEATABLE_SHORTCUTS,
  n: () => followPageLink("next"),
  p: () => followPageLink("prev"),
  u: COMMANDS.undo,
  "/": () => $("[type=search]")?.select(),
  "?": COMMANDS.showHelp,
  ...(list.splitView && {
    ...Object.fromEntries([..."art123456789"].map((key) => [key, () => list.handleDecisionKey(key)])),
    c: list.openCommentBox,
    e: COMMANDS.openEditor,
    x: ({ shiftKey }) => (shiftKey ? list.selectAllRows() : list.toggleCurrentRow()),
    escape: () => (list.selectAllRows(false), list.toggleEditor(false), showMessage("")),
  }),
};

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  // Enter and Escape belong to the input method while it composes. Safari reports that only as key code 229.
  if (event.isComposing || (isTyping && event.keyCode === 229)) return event.key === "Enter" && event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]") || pageForm?.contains(event.target)) return;
  if (isTyping) return event.key === "Escape" && (event.target.blur(), list.splitView && list.toggleEditor(false));
  const key = getShortcutKey(event);
  if (!Object.hasOwn(SHORTCUTS, key)) return;
  event.preventDefault();
  if (!event.repeat || key in REPEATABLE_SHORTCUTS) SHORTCUTS[key](event);
});

function handleLinkClick(event, link) {
  const row = list.findRow(link.dataset.row);
  if (link.dataset.mergedName) forms.removeMergedName(pageForm, link.dataset.mergedName);
  if (!row && (isIdle() || event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  $("#unsaved").open = false;
  if (row) list.openRow(row);
  else enqueue(() => navigate(link.href));
}

addEventListener("click", (event) => {
  const { target } = event, row = target.closest(".item"), button = target.closest("button"), link = target.closest("a[href]:not([target])");
  const data = button?.dataset ?? {};
  // The second click of a double click would decide the next row, or undo another step.
  if (event.detail > 1 && (data.payloads || data.bulkKey || data.command === "undo")) return event.preventDefault();
  if (target.id === "select-all") list.selectAllRows(target.checked);
  else if (row) target.matches("input") ? list.updateSelection() : list.openRow(row);
  else if (link) handleLinkClick(event, link);
  else if (data.payloads && !button.form) list.submitButton(button);
  else if (data.bulkKey) list.handleDecisionKey(data.bulkKey);
  else if (data.command) COMMANDS[data.command]();
  else if (data.undo) undoStep(data.undo);
  else if (data.discard) discardEntry(data.discard);
});

addEventListener("input", ({ target }) => {
  if ("selectsAll" in target.dataset) for (const checkbox of $$("[data-correction]")) checkbox.checked = target.checked;
  if (target.form?.id === "upload") $("#upload-preview").replaceChildren();
  if (target.dataset.find) list.searchConcepts(target);
  else if (target.form?.dataset.draft) saveDraft(forms.getDraftOwner(target.form), target.form);
});

addEventListener("reset", ({ target: form }) => {
  setDraft(forms.getDraftOwner(form), form.dataset.draft, undefined);
  if (pageForm) navigate($("[data-back]", form).dataset.back);
  else list.toggleEditor(false);
});

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.dataset.post) forms.submitPageForm(form);
  else if ("discussion" in form.dataset) forms.submitDiscussionForm(form, submitter);
  else if (form.id === "upload") forms.submitUploadForm(form, submitter);
  else if (form.id === "download") forms.submitDownloadForm(form);
  else if (form.matches(".reason")) document.activeElement.blur();
  else if (form.dataset.draft) list.submitRowForm(form, submitter);
  else forms.submitFilterForm(form);
});

function localizeTimes() {
  for (const time of $$("time:not([title])")) {
    time.title = time.dateTime;
    time.textContent = new Date(time.dateTime).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  }
}

function renderUnsavedState() {
  renderUnsavedList((key) => key === pageForm?.dataset.key || list.isRowVisible(key));
  list.markUnsavedRows();
}

new MutationObserver(localizeTimes).observe(document.body, { childList: true, subtree: true });
for (const eventName of ["draftchange", "storage"]) addEventListener(eventName, renderUnsavedState);
document.body.inert = false;
for (const form of $$(".page form[data-draft]")) restoreDraft(forms.getDraftOwner(form), form);
pageForm?.elements.term?.focus();
$(".app-header [aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
if (list.splitView) list.initializeList();
forms.initializeForms();
localizeTimes();
renderUnsavedState();
updateBusyState();
