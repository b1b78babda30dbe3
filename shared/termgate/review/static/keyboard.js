// Returns the shortcut for a key event on any layout: the key's label, or else the US key at the same position.
export function getShortcutKey({ key, code, shiftKey }) {
  const usKey = code.replace(/^(Key|Digit)/, "").toLowerCase();
  if (/^[a-z\d]$/i.test(key) || /^(Arrow|Escape)/.test(key)) return key.toLowerCase();
  // Digit2 produces / on a Thai layout, and é on a French one.
  if (code.startsWith("Digit") && !shiftKey) return usKey;
  if (/^[/?؟]$/.test(key)) return key === "/" ? "/" : "?";
  // A Latin layout has a to z on other keys, so its ğ or its period is not a shortcut.
  if (key === "Dead" || /^\p{Script=Latin}$/u.test(key)) return "";
  if (code === "Slash") return shiftKey ? "?" : "/";
  if (!code.startsWith("Key")) return "";
  return /^[ -~]$/.test(key) && !(shiftKey && usKey === "x") ? "" : usKey;
}
