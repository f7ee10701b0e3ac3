// The server's figures, and a card for each robot.

import { unsentStops } from "./commands.js";
import { byId, field, fill, setMeter, setToned, syncList } from "./dom.js";
import { baseOf, figuresOf, percent, stateOf } from "./words.js";

const DETECTORS = { yunet: "YuNet", haar: "Haar" };
const DEVICES = { cpu: "CPU", cuda: "GPU (CUDA)" };
const BUSY = 0.85;

export function showServer({ server, robots }) {
  const figures = byId("server");
  fill(figures, {
    detector: server.detector === "yunet" && !server.fallback ? "YOLOX, YuNet" : (DETECTORS[server.detector] ?? server.detector),
    device: DEVICES[server.device] ?? server.device,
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
    setToned(field(card, "flag"), flagOf(robot));
  });
}

function flagOf(robot) {
  if (robot.stopPending || unsentStops().includes(robot.name)) return ["Stop pending", "bad"];
  if (!robot.status) return ["", "muted"];
  const { title, why } = baseOf(robot);
  if (robot.stale) return [`Last known: ${title.toLowerCase()}`, "muted"];
  if (robot.confirmable) return ["Waits for confirmation", "warn"];
  return [why || title, "muted"];
}
