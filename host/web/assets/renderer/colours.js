// A panel's colours were chosen for one background. Only their hue is kept, and the theme supplies a shade of it:
// every ink is legible on every wash.

const HUES_BY_NAME = new Map(
  Object.entries({
    red: "red rose pink error danger destructive",
    amber: "orange amber yellow warn warning",
    green: "lime green emerald teal success",
    blue: "cyan sky blue info",
    accent: "indigo primary accent",
    purple: "violet purple fuchsia",
    muted: "slate gray grey zinc neutral stone muted secondary",
  }).flatMap(([hue, names]) => names.split(" ").map((name) => /** @type {const} */ ([name, hue]))),
);

/** @type {[number, string][]} */
const HUES_BY_ANGLE = [
  [18, "red"],
  [68, "amber"],
  [175, "green"],
  [235, "blue"],
  [258, "accent"],
  [320, "purple"],
  [360, "red"],
];

/**
 * For text.
 * @param {string} colour A Tailwind colour such as `red-500`, or a CSS one.
 */
export function inkFor(colour) {
  const hue = hueOf(colour);
  return hue && `var(--${hue})`;
}

/**
 * For a background.
 * @param {string} colour
 */
export function washFor(colour) {
  const hue = hueOf(colour);
  return hue && `var(--${hue === "text" ? "muted" : hue}-wash)`;
}

/**
 * For a border.
 * @param {string} colour
 */
export function edgeFor(colour) {
  const hue = hueOf(colour);
  return hue === "muted" || hue === "text" ? "var(--line)" : hue && `var(--${hue})`;
}

/** @type {CanvasRenderingContext2D | null | undefined} */
let colourParser;

/** @param {string} colour */
function hueOf(colour) {
  const [, name, shade] = /^([a-z]+)(?:-(\d+|foreground))?(?:\/\d+)?$/.exec(colour) ?? [];
  const named = HUES_BY_NAME.get(name);
  // The ends of a grey scale stand for ordinary text, in one theme or the other.
  if (named) return named === "muted" && (Number(shade) < 300 || Number(shade) > 600) ? "text" : named;

  colourParser ??= document.createElement("canvas").getContext("2d");
  if (!colourParser) return undefined;
  colourParser.fillStyle = "transparent";
  colourParser.fillStyle = colour;
  const parsed = String(colourParser.fillStyle);
  const channels = parsed.startsWith("#")
    ? parsed.match(/\w\w/g)?.map((hex) => parseInt(hex, 16))
    : parsed.match(/[\d.]+/g)?.map(Number);
  if (!channels || channels[3] === 0 || !/^(#|rgb)/.test(parsed)) return undefined;

  const [red, green, blue] = channels;
  const [most, least] = [Math.max(red, green, blue), Math.min(red, green, blue)];
  // A pale tint has little room to differ from grey.
  if (most - least < (least > 215 ? 16 : 40)) return most > 80 && most < 200 ? "muted" : "text";
  const angle = ((Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue) * 180) / Math.PI + 360) % 360;
  return HUES_BY_ANGLE.find(([end]) => angle < end)?.[1];
}
