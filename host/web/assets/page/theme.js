import { actionButton } from "../renderer/dom.js";
import { icon } from "../renderer/icons.js";

const THEME_KEY = "nexus-theme";

/** Switching back to the system's theme forgets the choice, so the page follows the system again. */
export function themeToggle() {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
  let chosen = withStorage((storage) => storage.getItem(THEME_KEY));
  const other = () => ((chosen ?? systemTheme()) === "dark" ? "light" : "dark");

  const button = actionButton(null, "ghost", () => {
    chosen = other() === systemTheme() ? null : other();
    withStorage((storage) => (chosen ? storage.setItem(THEME_KEY, chosen) : storage.removeItem(THEME_KEY)));
    show();
  });
  function show() {
    document.documentElement.dataset.theme = chosen ?? systemTheme();
    button.title = button.ariaLabel = `Switch to the ${other()} theme`;
    button.replaceChildren(icon(other() === "dark" ? "moon" : "sun"));
  }
  systemIsDark.addEventListener("change", show);
  show();
  return button;
}

/**
 * Browsers that block cookies throw at the mere mention of storage.
 * @template Result
 * @param {(storage: Storage) => Result} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
