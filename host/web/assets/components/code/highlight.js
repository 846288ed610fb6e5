// Enough colour to read by: comments, strings, numbers and keywords. It knows families of languages, and no grammar.

import { html } from "../../renderer/dom.js";

/** A longer text stays plain, so that the page stays quick. */
const MOST_CHARACTERS = 50_000;

// What is never closed runs to the end, so that no text is scanned twice.
const BLOCK = /\/\*[^]*?(?:\*\/|$)/;
const SLASHES = /\/\/.*/;
const HASH = /(?<!\S)#.*/;
const DOUBLE = /"(?:\\.|[^"\\\n])*"?/;
const SINGLE = /(?<!\w\w\w)'(?:\\.|[^'\\\n])*'?/;
const BACKTICKS = /`(?:\\[^]|[^`\\])*`?/;
const NUMBER = /\b(?:0x[\da-fA-F_]+|\d[\d_]*(?:\.\d+)?(?:e[-+]?\d+)?)/;

/** @param {string} list */
const words = (list) => new RegExp(`(?<![.$])\\b(?:${list.replaceAll(" ", "|")})\\b`);

const COMMON =
  "break case class const continue default else enum false for if import new null return static switch true try while";

/** @type {{ names: string, comment: RegExp[], string: RegExp[], keyword: RegExp[], flags?: string }[]} */
const FAMILIES = [
  {
    names: "js javascript jsx mjs ts typescript tsx",
    comment: [SLASHES, BLOCK],
    string: [DOUBLE, SINGLE, BACKTICKS],
    keyword: [
      words(`${COMMON} as async await catch delete do export extends finally from function in instanceof interface`),
      words("let of this throw type typeof undefined var void yield"),
    ],
  },
  {
    names: "c cpp c++ cs csharp go java kotlin rs rust swift",
    comment: [SLASHES, BLOCK],
    string: [DOUBLE, /'(?:\\.|[^'\\\n])'/, BACKTICKS],
    keyword: [
      words(`${COMMON} as async await catch defer fn fun func impl in int interface let loop match mod mut nil`),
      words("package private pub public range self struct this throw trait type use using val var void where"),
    ],
  },
  {
    names: "py python rb ruby",
    comment: [HASH],
    string: [/"""[^]*?(?:"""|$)/, /'''[^]*?(?:'''|$)/, DOUBLE, SINGLE],
    keyword: [
      words(`${COMMON} False None True and as async await def do elif end except finally from in is lambda nil`),
      words("not or pass raise with yield"),
    ],
  },
  {
    names: "bash console sh shell zsh",
    comment: [HASH],
    string: [DOUBLE, SINGLE],
    keyword: [/(?<!\S)(?:case|do|done|elif|else|esac|export|fi|for|function|if|in|then|while)(?![^\s;])/],
  },
  {
    names: "sql",
    comment: [/--.*/, BLOCK],
    string: [SINGLE],
    keyword: [
      words("and as asc by case create delete desc distinct else end from group having in insert into is join left"),
      words("like limit not null on or order select set table then union update values when where with"),
    ],
    flags: "i",
  },
  { names: "json jsonc", comment: [SLASHES], string: [DOUBLE], keyword: [words("true false null")] },
  { names: "ini toml yaml yml", comment: [HASH], string: [DOUBLE, /\B'[^'\n]*'?/], keyword: [words("true false null")] },
  { names: "css", comment: [BLOCK], string: [DOUBLE, SINGLE], keyword: [/@[\w-]+/] },
  {
    names: "html nxml svg xml",
    comment: [/<!-{2}[^]*?(?:-->|$)/],
    string: [/(?<==)(?:"[^"]*"?|'[^']*'?)/],
    keyword: [/(?<=<\/?)[A-Za-z][\w:.-]*/],
  },
];

/** @param {string} text @param {string} language @returns {(Node | string)[]} */
export function highlight(text, language) {
  const family = FAMILIES.find(({ names }) => names.split(" ").includes(language.toLowerCase()));
  if (!family || text.length > MOST_CHARACTERS) return [text];
  const { comment, string, keyword, flags = "" } = family;
  const kinds = Object.entries({ comment, string, keyword, number: [NUMBER] });
  const groups = kinds.map(([, patterns]) => `(${patterns.map(({ source }) => source).join("|")})`);
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(new RegExp(groups.join("|"), `g${flags}`))) {
    const [kind] = kinds[match.slice(1).findIndex(Boolean)];
    pieces.push(text.slice(end, match.index), html("span", { class: `code-${kind}` }, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}
