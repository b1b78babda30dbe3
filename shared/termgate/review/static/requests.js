// HTTP requests, the queue that orders them, and the status bar that reports their results.
export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const rootPath = document.body.dataset.root;

const INPUT_KEPT = "What you typed is kept.";
const MESSAGE_STORAGE_KEY = "termgate message";
let queue = Promise.resolve(), pendingCount = 0, navigationStarted = false, countRequestId = 0;

export function showMessage(message, isError = false) {
  Object.assign($("#message"), { textContent: message, className: isError ? "error" : "" });
  $(".status-text").scrollTop = 0;
}

// `step` is the change that Undo reverts, or null if there is none.
export function showLastChange(step) {
  $("#last-change").dataset.step = step?.id ?? "";
  $("#last-change").textContent = step?.summary ?? "";
  $("#undo").disabled = !step;
}

// Tasks run in order, so an undo or a navigation never overtakes a decision.
export function enqueue(task) {
  pendingCount += 1;
  updateBusyState();
  queue = queue.then(() => navigationStarted || task()).catch((error) => showMessage(error.message, true)).finally(() => {
    pendingCount -= 1;
    updateBusyState();
  });
}

export const updateBusyState = () => (document.body.ariaBusy = pendingCount > 0 || navigationStarted);
export const isIdle = () => pendingCount === 0;
export const isLastTask = () => pendingCount === 1;
export const isNavigating = () => navigationStarted;

// Loads `url`, and shows `message` on that page.
export function navigate(url = location.href, message = "", isError = false) {
  if (message) sessionStorage.setItem(MESSAGE_STORAGE_KEY, JSON.stringify([message, isError]));
  navigationStarted = true;
  updateBusyState();
  if (url === location.href) location.reload();
  else location.assign(url);
}

export async function postJson(url, requestBody = {}, options = {}) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": $("meta[name=csrf-token]").content };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(requestBody), ...options }).catch(() => {
    throw new Error(`There was no answer, so that may not be saved. Check your connection, and try again. ${INPUT_KEPT}`);
  });
  const body = await response.json().catch(() => ({ message: `The request failed with HTTP status ${response.status}.` }));
  if (response.status === 401) body.message = `Not saved: your session has ended. ${body.message} ${INPUT_KEPT}`;
  if (!response.ok) throw Object.assign(new Error(body.message), { body, status: response.status });
  return body;
}

export async function fetchText(url) {
  const response = await fetch(url).catch(() => null);
  return response?.ok ? response.text() : null;
}

// Fetches the current page without its rows, and copies its `data-live` elements. Returns that document, or null.
export async function refreshCounts() {
  const url = new URL(location), requestId = ++countRequestId;
  url.searchParams.set("counts", "1");
  const html = await fetchText(url);
  if (html === null || requestId !== countRequestId) return null;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const element of $$("[data-live]")) {
    element.replaceChildren(...(page.getElementById(element.id)?.childNodes ?? ["0"]));
    if (element.matches("select")) element.value = $("[selected]", element)?.value ?? "";
  }
  return page;
}

addEventListener("beforeunload", (event) => pendingCount && !navigationStarted && event.preventDefault());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const storedMessage = sessionStorage.getItem(MESSAGE_STORAGE_KEY);
sessionStorage.removeItem(MESSAGE_STORAGE_KEY);
if (storedMessage) showMessage(...JSON.parse(storedMessage));
