// Paths count from the repository's root, where `tests/run lint` runs eslint.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "host/web/dist/"] },
  js.configs.recommended,
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
  // Some functions of the browser tests run in the page.
  { files: ["host/web/assets/**", "tests/browser/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["runtime/reactor/js/**"],
    languageOptions: { sourceType: "script" },
    // Every library takes the host, whether or not it needs it.
    rules: { "no-unused-vars": ["error", { argsIgnorePattern: "^host$" }] },
  },
];
