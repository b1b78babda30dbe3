// The split view: a list of rows, the details of the current row, and decisions on rows.
// All markup comes from the server, which escapes it.
import { getDraft, getTypedText, getUnsavedEntry, readChangedFields, restoreDraft, setFailure, trackSubmission } from "./drafts.js";
import { $, $$, enqueue, fetchText, isLastTask, isNavigating, navigate, postJson, refreshCounts, showLastChange, showMessage } from "./requests.js";

export const splitView = $(".split-view");
export let currentRow, ineffectiveDecisionCount = 0;

// After a failure the failed row is shown again. Input that was meant for the next row is ignored for this long.
const INPUT_PAUSE_MS = 800;
// Holding down a navigation key sends no history request for the rows that it passes.
const HISTORY_DELAY_MS = 30;
const ACTION_LABELS = { accept: "Approve", admit: "Add variant", reopen: "New suggestions", lift: "Allow", unforbid: "Allow", synonym: "Add as synonym" };
const detail = $("#detail"), isPaginated = splitView?.hasAttribute("data-paginated");
let isInputPaused = false, warnedInput = "";

const getRows = () => $$("#items > li");
const getSelectableRows = () => getRows().filter((row) => !row.matches(".busy, .done") && !$("input", row).disabled);
const getSelectedRows = () => getSelectableRows().filter((row) => $("input", row).checked);
const findShortcutButton = (row, key) => $(`button[data-key~="${key}"]`, $("template", row).content);

export const findRow = (key) => getRows().find((row) => row.dataset.key === key);
export const getFocusedInput = () => $(":is(input, textarea):focus", detail);
export const isRowVisible = (key) => Boolean(findRow(key)?.matches(".busy") || (currentRow?.dataset.key === key && detail.offsetParent));
export const moveCurrentRow = (offset) => showRow(getRows()[getRows().indexOf(currentRow) + offset]);

function revealForm(form) {
  form.hidden = false;
  form.closest("details")?.setAttribute("open", "");
}

export function showRow(row) {
  if (!row) return;
  currentRow?.removeAttribute("aria-current");
  currentRow = row;
  row.setAttribute("aria-current", "true");
  row.scrollIntoView({ block: "nearest" });
  detail.replaceChildren($("template", row).content.cloneNode(true));
  for (const form of $$("form[data-draft]", detail)) if (restoreDraft(row, form)) revealForm(form);
  dispatchEvent(new Event("draftchange"));
  const container = $("[data-history]", detail);
  setTimeout(async () => container?.isConnected && (container.innerHTML = (await fetchText(container.dataset.history)) ?? ""), HISTORY_DELAY_MS);
}

// A narrow screen shows either the list or one row. An open row is a history entry, so Back returns to the list.
export function openRow(row) {
  if (!detail.offsetParent && !history.state?.isRowOpen) history.pushState({ isRowOpen: true }, "");
  document.body.classList.add("detail-open");
  showRow(row);
}

export function closeRow() {
  if (history.state?.isRowOpen) return history.back();
  document.body.classList.remove("detail-open");
  showRow(currentRow);
}

export function markUnsavedRows() {
  for (const row of getRows()) {
    const entry = row.matches(".busy") ? null : getUnsavedEntry(row);
    row.classList.toggle("unsaved", Boolean(entry));
    row.classList.toggle("failed", Boolean(entry?.problem));
    $(".translation", row).dataset.typed = getTypedText(entry) ?? "";
  }
  if (!currentRow) return;
  const { problem, decision } = getUnsavedEntry(currentRow) ?? {};
  Object.assign($("[role=alert]", detail), { textContent: decision ? `Not saved: ${decision}. ${problem}` : problem, hidden: !problem });
}

export function updateSelection(rows = [], isSelected = false) {
  for (const row of rows) $("input", row).checked = isSelected;
  const selectedRows = getSelectedRows(), selectAll = $("#select-all");
  for (const row of getRows()) $("input", row).checked = selectedRows.includes(row);
  selectAll.checked = selectedRows.length > 0 && selectedRows.length === getSelectableRows().length;
  selectAll.indeterminate = selectedRows.length > 0 && !selectAll.checked;
  // Shortcuts apply to the selection, so its buttons replace those of the current row.
  $("#bulk").hidden = !selectedRows.length;
  for (const button of $$("[data-bulk-key]")) {
    const rowCount = selectedRows.filter((row) => findShortcutButton(row, button.dataset.bulkKey)).length;
    $("span", button).textContent = rowCount;
    button.disabled = !rowCount;
  }
}

export const selectAllRows = (isSelected = !$("#select-all").checked) => updateSelection(getRows(), isSelected);
export const toggleCurrentRow = () => updateSelection([currentRow], !$("input", currentRow).checked);

export function toggleEditor(isOpen) {
  const editor = $(".editor", detail);
  if (!editor) return;
  editor.hidden = !isOpen && !getDraft(currentRow, editor.dataset.draft);
  if (!isOpen) return;
  selectAllRows(false);
  editor.elements.form.select();
  editor.elements.form.focus();
}

export function openCommentBox() {
  $("#comment-box")?.setAttribute("open", "");
  $("#comment-box textarea")?.focus();
}

// Preserves the focus and the caret. Otherwise the next typed letters would be handled as shortcuts.
function rerenderRow(row) {
  const oldInput = getFocusedInput(), formName = oldInput?.form?.dataset.draft;
  showRow(row);
  const input = oldInput && $(formName ? `[data-draft="${formName}"] [name=${oldInput.name}]` : "[data-find]", detail);
  if (!input) return;
  if (formName) revealForm(input.form);
  else searchConcepts(Object.assign(input, { value: oldInput.value }));
  input.focus();
  if (input.type === "checkbox") return;
  if (input.value === oldInput.value) input.setSelectionRange(oldInput.selectionStart, oldInput.selectionEnd);
  else input.select();
}

// Returns whether the list had a row for each of `items`.
export function replaceRows(items) {
  const oldRows = items.map(({ key }) => findRow(key));
  items.forEach(({ html }, index) => {
    const oldRow = oldRows[index];
    if (!oldRow || !html) return oldRow?.classList.add("done");
    oldRow.insertAdjacentHTML("afterend", html);
    const row = oldRow.nextElementSibling;
    row.classList.toggle("done", !splitView.dataset.pendingKinds.split(" ").includes(row.dataset.kind));
    row.classList.toggle("busy", oldRow.matches(".busy"));
    $("input", row).checked = $("input", oldRow).checked;
    oldRow.remove();
    if (oldRow === currentRow) rerenderRow(row);
  });
  updateSelection();
  dispatchEvent(new Event("draftchange"));
  return oldRows.every(Boolean);
}

function describeDecision([{ action, forms }]) {
  const label = ACTION_LABELS[action] ?? action[0].toUpperCase() + action.slice(1);
  return forms.length && action !== "synonym" ? `${label} “\u2068${forms[0]}\u2069”` : label;
}

function showNextPendingRow() {
  const rows = getRows(), index = rows.indexOf(currentRow);
  showRow([...rows.slice(index), ...rows.slice(0, index)].find((row) => !row.matches(".busy, .done")));
}

function returnToFailedRow(row) {
  if (row === currentRow) return rerenderRow(row);
  if (getFocusedInput()) return;
  showRow(row);
  isInputPaused = true;
  enqueue(() => new Promise((resolve) => setTimeout(resolve, INPUT_PAUSE_MS)).then(() => (isInputPaused = false)));
}

// Builds the decision that `button` makes on `row`. `form` is the submitted form, if there is one.
function buildDecision(row, button, form) {
  const decision = { row, payloads: JSON.parse(button.dataset.payloads), drafts: { reason: getDraft(row, "reason") } };
  if (form) decision.drafts[form.dataset.draft] = readChangedFields(form);
  else if (row.hasAttribute("data-sends-draft")) {
    const draft = (decision.drafts.own = getDraft(row, "own"));
    Object.assign(decision.payloads[0], { edited_term: draft?.form, edited_definition: draft?.definition });
  }
  return decision;
}

// The next row is shown before the response arrives, so the keys that follow mean the same at any latency.
function submitDecisions(decisions, { advance, reason = $(".reason input", detail)?.value, typedInput = "", skippedCount = 0 }) {
  if (isNavigating() || isInputPaused) return;
  if (decisions.some(({ row }) => row.matches(".busy"))) return showMessage("This row is still being saved. Try that again in a moment.");
  if (typedInput) document.activeElement.blur(), ($(".editor", detail).hidden = true);
  const corrections = decisions.flatMap(({ row, payloads }) => payloads.map((payload) => ({ ...JSON.parse(row.dataset.slot), ...payload })));
  const requestBody = { corrections, reason, is_unconfirmed_input: Boolean(typedInput) && typedInput !== warnedInput };
  for (const decision of decisions) {
    decision.row.classList.add("busy");
    decision.callbacks = Object.entries(decision.drafts).map(([formName, draft]) => trackSubmission(decision.row, formName, draft));
  }
  updateSelection();
  if (advance && isPaginated && currentRow.matches(".busy")) showNextPendingRow();
  enqueue(async () => {
    const response = await postJson(splitView.dataset.path, requestBody).catch((error) => ({ error }));
    if (response.needs_confirmation) warnedInput = typedInput;
    const failures = applyResponse(decisions, response);
    if (!response.step) ineffectiveDecisionCount += 1;
    if (failures.length) {
      showMessage((failures.length > 1 ? `${failures.length} decisions were not saved. ` : "") + failures[0].problem, true);
      returnToFailedRow(findRow(failures[0].row.dataset.key));
    } else if (!response.step) showMessage("Nothing changed, because you have already made that decision.");
    else showMessage(skippedCount ? `${skippedCount} of the selected rows were skipped: that does not apply to them, or they have unsaved text.` : "");
    const isPageDone = isPaginated && getRows().every((row) => row.matches(".done") && !getUnsavedEntry(row));
    if (isPageDone && response.step && isLastTask() && !getFocusedInput()) return navigate();
    // After a decision that had no effect, Undo must not revert an earlier one in its place.
    showLastChange(response.step);
    if (!response.error) refreshCounts();
  });
}

// Updates the rows and drafts of `decisions`, and returns those that failed.
function applyResponse(decisions, { error, items, needs_confirmation: needsConfirmation }) {
  for (const decision of decisions) {
    const { row, payloads, callbacks } = decision;
    decision.problem = error?.message ?? items.find(({ key }) => key === row.dataset.key).problem;
    findRow(row.dataset.key).classList.remove("busy");
    for (const onSettled of callbacks) onSettled(!decision.problem);
    setFailure(row, decision.problem, decision.problem && describeDecision(payloads));
  }
  replaceRows(error || needsConfirmation ? [] : items);
  return decisions.filter(({ problem }) => problem);
}

export const submitButton = (button) => submitDecisions([buildDecision(currentRow, button)], { advance: "advance" in button.dataset });

export function submitRowForm(form, button) {
  const decision = buildDecision(currentRow, button, form), forms = $$("input:not([type=checkbox])", form).map((input) => input.value);
  const { forbid } = form.elements;
  if (forbid?.checked && forbid.value !== forms[0].trim()) decision.payloads.push({ action: "forbid", forms: [forbid.value] });
  decision.payloads.unshift({ action: button.value, forms });
  const typedInput = form.matches(".editor") ? JSON.stringify([currentRow.dataset.key, forms]) : "";
  submitDecisions([decision], { advance: "advance" in button.dataset, typedInput });
}

export function handleDecisionKey(key) {
  const selectedRows = /\d/.test(key) ? [] : getSelectedRows();
  if (selectedRows.length) return submitSelection(selectedRows, key);
  // A shortcut does only what a visible button says.
  const button = $(`button[data-key~="${key}"]`, detail);
  if (button?.closest(".actions") && !$(".editor", detail).hidden) showMessage("Save or discard what you typed on this row first.");
  else if (button?.offsetParent) submitButton(button);
  else showMessage("That key does nothing on this row.");
}

function submitSelection(selectedRows, key) {
  const rows = selectedRows.filter((row) => findShortcutButton(row, key) && (row.hasAttribute("data-sends-draft") || !getDraft(row, "own")));
  if (!rows.length) return showMessage("That does not apply to the selected rows, or they have unsaved text.");
  const reasonInput = $("#bulk [name=reason]"), reason = reasonInput.value || (rows.length === 1 && getDraft(rows[0], "reason")?.reason) || "";
  const decisions = rows.map((row) => buildDecision(row, findShortcutButton(row, key)));
  // A row's own reason stays a draft unless it is the one that is sent.
  for (const { drafts } of decisions) drafts.reason = reason ? { reason } : undefined;
  reasonInput.value = "";
  selectAllRows(false);
  submitDecisions(decisions, { advance: true, reason, skippedCount: selectedRows.length - rows.length });
}

export async function searchConcepts(input) {
  const query = input.value, html = await fetchText(`${input.dataset.find}?q=${encodeURIComponent(query)}`);
  if (html !== null && input.isConnected && input.value === query) $("#synonym-targets").innerHTML = html;
}

export function initializeList() {
  const requestedRow = findRow(splitView.dataset.first);
  document.body.classList.toggle("detail-open", Boolean(requestedRow || history.state?.isRowOpen));
  showRow(requestedRow ?? getRows()[0]);
  addEventListener("popstate", ({ state }) => (state?.isRowOpen ? openRow(currentRow) : closeRow()));
}
