// What this tab remembers between pages. A browser may refuse storage; then it lasts for one page.
export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`nakup.${key}`));
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    sessionStorage.setItem(`nakup.${key}`, JSON.stringify(value));
  } catch {
    // Full or forbidden.
  }
}
