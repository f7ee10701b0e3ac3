// The server's figures, and a card for each robot.

import { byId, field, fill, setMeter, setToned, syncList } from "./dom.js";
import { figuresOf, percent, stateOf } from "./words.js";

const DETECTORS = { yunet: "YuNet", haar: "Haar" };
const BUSY = 0.85;

export function showServer({ server, robots }) {
  const figures = byId("server");
  fill(figures, {
    detector: DETECTORS[server.detector] ?? server.detector,
    load: percent(server.busy),
    online: `${server.connected} of ${robots.length}`,
  });
  setMeter(field(figures, "load-meter"), server.busy, server.busy > BUSY ? "warn" : "info");
  byId("fallback").hidden = !server.fallback;
  fill(byId("fallback"), { why: server.fallback ?? "" });
}

export function showFleet(robots, watched, watch) {
  byId("fleet").hidden = robots.length === 0;
  byId("stop-all").hidden = robots.length < 2;
  syncList(byId("robots"), "robot-card", robots, (robot) => robot.name, (item, robot) => {
    const card = field(item, "card");
    const [state, figures] = [stateOf(robot), figuresOf(robot)];
    card.onclick = () => watch(robot.name);
    card.setAttribute("aria-current", robot.name === watched);
    card.toggleAttribute("data-stale", robot.stale);
    fill(card, { ...figures, seen: robot.last_seen_s === null ? "Not seen yet" : `Seen ${figures.seen.toLowerCase()}` });
    setToned(field(card, "state"), state);
    setMeter(field(card, "meter"), robot.estimate?.confidence ?? 0, state[1]);
    setToned(field(card, "flag"), flagOf(robot) ?? [figures.base, "muted"]);
  });
}

function flagOf(robot) {
  const pending = (command) => command.action === "stop" && command.outcome === "pending";
  if (robot.commands.some(pending)) return ["Stop pending", "bad"];
  if (robot.base?.latched) return ["Stopped", "bad"];
  return robot.unconfirmed ? ["Waits for confirmation", "warn"] : null;
}
