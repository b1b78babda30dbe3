// The invitation token is in the URL fragment, which browsers omit from requests and from the Referer header.
async function submitToken() {
  const token = location.hash.slice(1);
  const statusElement = document.querySelector("[role=status]");
  history.replaceState(null, "", location.pathname);
  try {
    const response = await fetch(location.pathname, {
      method: "POST",
      headers: { "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content },
      body: new URLSearchParams({ token }),
    });
    const body = await response.json();
    if (response.ok) location.replace(body.redirect);
    else statusElement.textContent = body.message;
  } catch {
    statusElement.textContent = "The server did not respond. Open your link again in a moment.";
  }
}

addEventListener("hashchange", submitToken);
submitToken();
