// Numbers, times and names as people read them.

export const count = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const fileName = (path) => path.split(/[\\/]/).pop() || path;
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export const relationName = (name) => (name === "HAS_ATTRIBUTE" ? "is" : name.toLowerCase().replaceAll("_", " "));

export function duration(seconds) {
  const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, one]) => seconds >= 1.5 * one) ?? ["second", 1];
  return count(Math.round(seconds / size), unit);
}

/** As a player shows it: 1:07. */
export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  return [...(hours ? [hours] : []), minutes, rest].map((part, place) => String(part).padStart(place ? 2 : 1, "0")).join(":");
}

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  return seconds < 90 ? "just now" : `${duration(seconds)} ago`;
}

// The golden angle keeps any run of hues far apart.
const HUE_STEP = 137.5;

/** The colour of one of some names, which reads on a photo and on both themes. */
export const colour = (name, names) => `oklch(0.8 0.15 ${(85 + HUE_STEP * [...new Set(names)].indexOf(name)) % 360})`;
