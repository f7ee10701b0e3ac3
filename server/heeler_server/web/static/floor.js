// The floor from above, as the robot believes it to be. The robot is at the origin and faces up; units are metres.

import { about, request } from "./api.js";
import { byId, field } from "./dom.js";

const REFRESH_MS = 200;
const IDLE_MS = 1000;
const CELL_M = 0.1;
const PERSON_RADIUS_M = 0.22;
const LEAST_REACH_M = 3.2;

const onPage = ([ahead, left]) => [-left, -ahead];
const line = (points) => (points.length ? `M${points.map(onPage).join("L")}` : "");

export class Floor {
  #robot;
  #closed = false;
  #reach = LEAST_REACH_M;

  constructor(robot) {
    this.#robot = robot;
    this.#refresh();
  }

  close() {
    this.#closed = true;
  }

  async #refresh() {
    // After a failure the last view stays, and is greyed with all else that is old.
    const floor = await request("GET", about("robot/floor", this.#robot)).catch(() => undefined);
    if (this.#closed) return;
    setTimeout(() => this.#refresh(), floor ? REFRESH_MS : IDLE_MS);
    if (floor !== undefined) byId("floor-view").hidden = floor === null;
    if (floor) this.#draw(floor);
  }

  #draw({ radius_m, person, spread_m, trail, obstacles, plan }) {
    const chart = byId("floor");
    const set = (name, attributes) => Object.entries(attributes).forEach((pair) => field(chart, name).setAttribute(...pair));
    const [cx, cy] = onPage(person ?? [0, 0]);

    // The view widens at once to hold the person, and closes in slowly.
    const wanted = Math.max(LEAST_REACH_M, 0.6 - cy, (Math.abs(cx) + 0.6) / 0.85, (cy + 0.6) / 0.35);
    const reach = (this.#reach = Math.max(wanted, this.#reach - 0.05));
    chart.setAttribute("viewBox", [-0.85, -1, 1.7, 1.35].map((share) => share * reach).join(" "));

    const cell = ([x, y]) => `M${x - CELL_M / 2} ${y - CELL_M / 2}h${CELL_M}v${CELL_M}h${-CELL_M}Z`;
    set("obstacles", { d: obstacles.map(onPage).map(cell).join("") });
    set("trail", { d: line(trail) });
    set("plan", { d: line(plan) });
    set("spread", { cx, cy, r: person ? PERSON_RADIUS_M + 2 * spread_m : 0 });
    set("person", { cx, cy, r: person ? PERSON_RADIUS_M : 0 });
    set("base", { transform: `scale(${radius_m})` });
    chart.ariaLabel = `The floor from above. ${person ? placeOf(person) : "The person's place is not known."}`;
  }
}

function placeOf([ahead, left]) {
  const metres = (value) => `${Math.abs(value).toFixed(1)} m`;
  return `The person is ${metres(ahead)} ${ahead < 0 ? "behind" : "ahead"} and ${metres(left)} to the ${left < 0 ? "right" : "left"}.`;
}
