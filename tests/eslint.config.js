// Paths count from the repository's root, where `tests/run lint` runs eslint.

import { SourceMap } from "node:module";

import js from "@eslint/js";
import { transformSync } from "esbuild";
import globals from "globals";

const sourceMaps = new Map();

/** Lints TypeScript without its types, since typescript-eslint does not run on TypeScript 7. */
const withoutTypes = {
  preprocess(text, file) {
    const { code, map } = transformSync(text, { loader: "ts", sourcemap: true });
    sourceMaps.set(file, new SourceMap(JSON.parse(map)));
    return [code];
  },
  postprocess: ([messages], file) =>
    messages.map((message) => {
      const { originalLine = 0, originalColumn = 0 } = sourceMaps.get(file).findEntry(message.line - 1, message.column - 1);
      return { ...message, line: originalLine + 1, column: originalColumn + 1 };
    }),
};

export default [
  { ignores: ["**/target/", "host/web/dist/", "panels/monitor/uplot/"] },
  js.configs.recommended,
  {
    files: ["**/*.ts", "**/*.mts"],
    ignores: ["**/*.d.ts"],
    processor: withoutTypes,
    // tsc knows the sandbox's globals. The other two look for comments and parentheses, which go with the types.
    rules: { "no-undef": "off", "no-empty": "off", "no-cond-assign": "off" },
  },
  { files: ["tests/**", "host/node/**"], languageOptions: { globals: globals.node } },
  // Some functions of the browser tests run in the page.
  { files: ["host/web/assets/**", "host/catalog/src/*.js", "panels/monitor/**", "docs/gallery/**", "tests/browser/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["runtime/reactor/js/**"],
    languageOptions: { sourceType: "script" },
    // Every library takes the host, whether or not it needs it.
    rules: { "no-unused-vars": ["error", { argsIgnorePattern: "^host$" }] },
  },
];
