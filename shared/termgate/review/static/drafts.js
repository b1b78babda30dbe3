// Unsaved input and failed decisions. They are listed until they are saved or discarded.
// The server stores them, and localStorage holds them until a later page load shows that the server has them.
import { $, $$, postJson, rootPath } from "./requests.js";

// An entry is { when, name, href, problem, decision, drafts: { formName: { fieldName: value } } }.
// Its owner is a row or a page-level form, with `data-key`, `data-name` and `data-href` attributes.
const STORAGE_KEY = `termgate ${rootPath} ${document.body.dataset.owner}`;
const SYNC_DELAY_MS = 700;
const entries = {};
let serverEntries = JSON.parse(document.body.dataset.drafts), syncTimer;

const filterEntries = (source, predicate) => Object.fromEntries(Object.entries(source).filter(([key, entry]) => predicate(key, entry)));
const selectNewer = (source, other) => filterEntries(source, (key, { when }) => when > (other[key]?.when ?? 0));
const readLocalEntries = () => JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}");
const isUnsaved = (entry) => Boolean(entry?.problem || Object.keys(entry?.drafts ?? {}).length);
const getInputs = (form) => $$("[name]:not([type=hidden])", form);
const splitLines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function writeLocalEntries(localEntries) {
  if (Object.keys(localEntries).length) localStorage.setItem(STORAGE_KEY, JSON.stringify(localEntries));
  else localStorage.removeItem(STORAGE_KEY);
}

function getAllEntries() {
  for (const source of [serverEntries, readLocalEntries()]) Object.assign(entries, selectNewer(source, entries));
  return entries;
}

export const getUnsavedEntry = (owner) => [getAllEntries()[owner.dataset.key]].find(isUnsaved);
export const getDraft = (owner, formName) => getUnsavedEntry(owner)?.drafts[formName];
export const getTypedText = (entry) => Object.values(entry?.drafts ?? {}).flatMap(Object.values).find((value) => value?.trim?.());
export const clearLocalEntries = () => writeLocalEntries({});

// Returns whether the server has every unsaved entry.
export async function syncDrafts() {
  clearTimeout(syncTimer);
  const updates = selectNewer(readLocalEntries(), serverEntries);
  if (!Object.keys(updates).length) return true;
  const response = await postJson(`${rootPath}/drafts`, updates, { keepalive: document.hidden }).catch(() => null);
  if (!response) return !Object.values(updates).some(isUnsaved);
  serverEntries = { ...serverEntries, ...selectNewer(response.entries, serverEntries) };
  writeLocalEntries(filterEntries(readLocalEntries(), (key, { when }) => key in response.entries || when !== updates[key]?.when));
  return true;
}

function updateEntry(key, mutate) {
  const oldEntry = getAllEntries()[key];
  const entry = { drafts: {}, ...structuredClone(oldEntry), when: Math.max(Date.now(), (oldEntry?.when ?? 0) + 1) };
  mutate(entry);
  if (!isUnsaved(oldEntry) && !isUnsaved(entry)) return;
  writeLocalEntries({ ...readLocalEntries(), [key]: isUnsaved(entry) ? entry : { when: entry.when } });
  clearTimeout(syncTimer);
  syncTimer = setTimeout(syncDrafts, SYNC_DELAY_MS);
  dispatchEvent(new Event("draftchange"));
}

const updateOwnerEntry = ({ dataset: { key, name, href } }, mutate) => updateEntry(key, (entry) => mutate(Object.assign(entry, { name, href })));

export const setFailure = (owner, problem, decision) => updateOwnerEntry(owner, (entry) => Object.assign(entry, { problem, decision }));
export const discardEntry = (key) => updateEntry(key, (entry) => Object.assign(entry, { problem: "", drafts: {} }));

// An undefined `draft` deletes it.
export function setDraft(owner, formName, draft) {
  updateOwnerEntry(owner, (entry) => (draft ? (entry.drafts[formName] = draft) : delete entry.drafts[formName]));
}

// Returns only the changed fields, so that a draft never reverts someone's change to another field.
// A `data-line-set` field also records its initial value, as the base for `mergeLines`.
export function readChangedFields(form) {
  const draft = {};
  for (const input of getInputs(form)) {
    const [value, initialValue] = input.type === "checkbox" ? [input.checked, input.defaultChecked] : [input.value, input.defaultValue];
    if (value === initialValue) continue;
    draft[input.name] = value;
    if ("lineSet" in input.dataset) draft[`${input.name} base`] = initialValue;
  }
  return Object.keys(draft).length ? draft : undefined;
}

export const saveDraft = (owner, form) => setDraft(owner, form.dataset.draft, readChangedFields(form));

// Call when `draft` is submitted, and call the result with whether it was saved. All tabs share one draft for each
// form, so success deletes it only if it is the submitted one, and failure restores it unless more was typed since.
export function trackSubmission(owner, formName, draft) {
  const serializeDraft = () => JSON.stringify(getDraft(owner, formName)), draftAtSubmission = serializeDraft();
  return (isSaved) => {
    if (isSaved && serializeDraft() === JSON.stringify(draft)) setDraft(owner, formName, undefined);
    if (!isSaved && draft && serializeDraft() === draftAtSubmission) setDraft(owner, formName, draft);
  };
}

// A three-way merge: applies to `ours` the lines that were added and removed between `base` and `theirs`.
function mergeLines(base, ours, theirs) {
  if (base === theirs) return ours;
  const [baseLines, ourLines, theirLines] = [base, ours, theirs].map(splitLines);
  const retainedLines = ourLines.filter((line) => theirLines.includes(line) || !baseLines.includes(line));
  return [...new Set([...retainedLines, ...theirLines.filter((line) => !baseLines.includes(line))])].join("\n");
}

// Returns whether `form` has a draft.
export function restoreDraft(owner, form) {
  const draft = getDraft(owner, form.dataset.draft);
  for (const input of getInputs(form).filter(({ name }) => name in (draft ?? {}))) {
    const value = draft[input.name];
    if (input.type === "checkbox") input.checked = value;
    else input.value = "lineSet" in input.dataset ? mergeLines(draft[`${input.name} base`] ?? "", value, input.defaultValue) : value;
  }
  return Boolean(draft);
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function renderUnsavedList(isVisible) {
  const rows = Object.entries(getAllEntries()).filter(([key, entry]) => isUnsaved(entry) && !isVisible(key)).map(([key, entry]) => {
    const text = (entry.problem && entry.decision) || getTypedText(entry);
    const link = createElement("a", { href: entry.href, title: entry.problem || text || "" }, entry.name);
    const discardButton = createElement("button", { className: "subtle", ariaLabel: `Discard what is not saved for ${entry.name}` }, "×");
    if (text) link.append(": ", createElement("bdi", {}, text.slice(0, 60)));
    link.dataset.row = discardButton.dataset.discard = key;
    return createElement("li", {}, link, discardButton);
  });
  $("#unsaved ul").replaceChildren(...rows);
  $("#unsaved summary span").textContent = rows.length;
  $("#unsaved").hidden = !rows.length;
  $("#unsaved").open &&= rows.length > 0;
}

writeLocalEntries(selectNewer(readLocalEntries(), serverEntries));
syncDrafts();
for (const eventName of ["online", "visibilitychange"]) addEventListener(eventName, syncDrafts);
