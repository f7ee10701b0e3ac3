// How values are put into words.

export const STALE_AFTER_S = 2;

const NONE = "–";
const STATES = { tracking: ["Tracking", "good"], coasting: ["Coasting", "warn"], lost: ["Lost", "bad"] };

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** A robot of the API, with what the page derives from it. */
export function described(robot) {
  const { target_id = 0, trusted = false, person = null, base = null, estimate } = robot.status ?? {};
  const stale = !robot.connected || (robot.status_age_s ?? Infinity) > STALE_AFTER_S;
  const unconfirmed = !stale && target_id !== 0 && !trusted && estimate.state !== "lost";
  return { ...robot, target_id, person, base, estimate, stale, unconfirmed };
}

/** Text and tone of a robot's badge. An old state is never shown as the present one. */
export function stateOf(robot) {
  if (robot.stale) return robot.connected ? ["No news", "warn"] : ["Offline", "muted"];
  return robot.target_id ? STATES[robot.estimate.state] : ["No target", "muted"];
}

/** A robot's figures, by the `data-field` that shows each. */
export function figuresOf(robot) {
  const { link, base } = robot;
  const drops = Object.entries(link.drops);
  return {
    name: robot.name,
    target: robot.person ?? (robot.target_id ? "Unnamed" : "Nobody"),
    confidence: robot.target_id ? percent(robot.estimate.confidence) : NONE,
    speed: base?.connected ? `${base.speed_m_s.toFixed(2)} m/s` : NONE,
    battery: base?.battery_v ? `${base.battery_v.toFixed(1)} V` : NONE,
    base: robot.status ? baseOf(base) : NONE,
    "round-trip": link.round_trip_s === null ? NONE : `${Math.round(link.round_trip_s * 1000)} ms`,
    rate: `${link.answers_hz.toFixed(1)}/s`,
    seen: seenOf(robot),
    dropped: `${drops.reduce((sum, [, n]) => sum + n, 0).toLocaleString("en")} dropped`,
    drops: drops.map(([reason, n]) => `${n.toLocaleString("en")} × ${reason.replaceAll("_", " ")}`).join("\n") || "None",
  };
}

function seenOf({ last_seen_s }) {
  if (last_seen_s === null) return "Not since server start";
  return last_seen_s < STALE_AFTER_S ? "Just now" : `${duration(last_seen_s)} ago`;
}

function baseOf(base) {
  if (!base) return "No base: it only tracks";
  if (!base.connected) return "Base not connected";
  if (base.latched) return "Stopped";
  return base.holding ? `Held: ${base.holding}` : "Free to move";
}
