// How values are put into words.

export const STALE_AFTER_S = 2;

export const ACTIONS = { stop: "Stop", resume: "Resume", select: "Choice", confirm: "Confirm", name: "Name" };
export const OUTCOME_TONES = { pending: "info", done: "good", refused: "bad", discarded: "warn" };

const NONE = "–";
const STATES = { tracking: ["Tracking", "good"], coasting: ["Coasting", "warn"], lost: ["Lost", "bad"] };
const LOCKS = {
  none: ["No lock", "muted"],
  unconfirmed: ["Unconfirmed", "warn"],
  chosen: ["Chosen", "good"],
  recognised: ["Recognised", "good"],
  unverified: ["Unverified", "warn"],
  disputed: ["Disputed", "bad"],
};
const STILL_M_S = 0.02;

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const ended = (text) => `${text.replace(/\.$/, "")}.`;

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** A robot of the API, with what the page derives from it. `live` tells how old the page's own news is. */
export function described(robot, live) {
  const { target_id = 0, lock = "none", lock_reason = "", person = null, base = null, estimate } = robot.status ?? {};
  const stale = live.stale || !robot.status_is_current;
  const doubted = ["unconfirmed", "unverified", "disputed"].includes(lock);
  return {
    ...robot,
    ...{ target_id, lock, lock_reason, person, base, estimate, stale },
    unheard: live.stale,
    behind_s: live.stale ? live.ageS : 0,
    confirmable: !stale && doubted && estimate.state !== "lost",
    stopPending: robot.commands.some(({ action, outcome }) => action === "stop" && outcome === "pending"),
  };
}

/** Text and tone of a robot's badge. An old state is never shown as the present one. */
export function stateOf(robot) {
  if (robot.unheard) return ["Unknown", "muted"];
  if (robot.stale) return robot.connected ? ["No news", "warn"] : ["Offline", "muted"];
  if (robot.base?.latched) return ["Stopped", "bad"];
  if (robot.confirmable) return LOCKS[robot.lock];
  return robot.target_id ? STATES[robot.estimate.state] : ["No target", "muted"];
}

export function lockOf({ lock, lock_reason }) {
  const [title, tone] = LOCKS[lock];
  return { title, tone, why: lock_reason };
}

/** What the base is doing, and why it waits. */
export function baseOf({ base }) {
  const words = (title, tone, why) => ({ title, tone, why: why ? ended(capitalised(why)) : "" });
  if (!base) return words("No base", "muted", "This robot only tracks");
  if (base.latched) return { title: "Stopped", tone: "bad", why: ended(`The stop came from ${base.latched}`) };
  if (!base.connected) return words("Base not connected", "warn", base.holding);
  if (base.holding) return words("Waiting", "info", base.holding);
  return words(base.speed_m_s > STILL_M_S ? "Driving" : "Free to move", "good");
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
    "round-trip": link.round_trip_s === null ? NONE : `${Math.round(link.round_trip_s * 1000)} ms`,
    rate: `${link.answers_hz.toFixed(1)}/s`,
    seen: seenOf(robot),
    dropped: `${drops.reduce((sum, [, n]) => sum + n, 0).toLocaleString("en")} dropped`,
    drops: drops.map(([reason, n]) => `${n.toLocaleString("en")} × ${reason.replaceAll("_", " ")}`).join("\n") || "None",
  };
}

function seenOf({ last_seen_s, behind_s }) {
  if (last_seen_s === null) return "Not since server start";
  return last_seen_s + behind_s < STALE_AFTER_S ? "Just now" : `${duration(last_seen_s + behind_s)} ago`;
}
