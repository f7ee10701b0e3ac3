// One robot's confidence, feedback and outages over the last two minutes. The chart's x is seconds from now.

import { about, request } from "./api.js";
import { byId, field } from "./dom.js";
import { count, percent } from "./words.js";

const SPAN_S = 120;
const REFRESH_MS = 1000;
const GAP_S = 2; // Moments further apart than this are not joined.
const FLOOR = 80;
const CEILING = 4;

export class Timeline {
  #robot;
  #moments = [];
  #newestAt = -Infinity; // When the newest moment was, on our clock.
  #closed = false;

  constructor(robot) {
    this.#robot = robot;
    draw([]);
    this.#refresh();
  }

  close() {
    this.#closed = true;
  }

  /** Asks only for what came after the newest moment, which after an outage is the whole outage. */
  async #refresh() {
    const askedAt = performance.now();
    const seconds = Math.min(SPAN_S, (askedAt - this.#newestAt) / 1000 + GAP_S);
    // A failure needs no word here: the page says so when the server is out of reach.
    const news = await request("GET", `${about("robot/timeline", this.#robot)}&seconds=${seconds}`).catch(() => null);
    if (this.#closed) return;
    setTimeout(() => this.#refresh(), REFRESH_MS);
    if (!news) return;

    const now = news.clock_s;
    const fresh = news.moments.map((moment) => ({ ...moment, at: now - moment.age_s }));
    const from = fresh[0]?.at ?? now;
    this.#moments = [...this.#moments.filter(({ at }) => at > now - SPAN_S && at < from - 0.01), ...fresh];
    if (fresh.length) this.#newestAt = askedAt - fresh.at(-1).age_s * 1000;
    draw(this.#moments.map((moment) => ({ ...moment, x: moment.at - now })));
  }
}

/** The stretches without a gap in which every moment is `wanted`. */
function stretches(moments, wanted) {
  const found = [];
  moments.forEach((moment, place) => {
    if (!wanted(moment)) return;
    const before = moments[place - 1];
    if (before && wanted(before) && moment.x - before.x <= GAP_S) found.at(-1).push(moment);
    else found.push([moment]);
  });
  return found;
}

function draw(moments) {
  const chart = byId("timeline");
  const path = (name, parts) => field(chart, name).setAttribute("d", parts.join(""));
  const line = (stretch) => stretch.map(({ x, confidence }) => `${x} ${FLOOR - confidence * (FLOOR - CEILING)}`).join("L");
  const ends = (stretch) => [stretch[0].x - 0.1, stretch.at(-1).x + 0.1];

  const known = stretches(moments, () => true);
  const lost = stretches(moments, ({ state }) => state === "lost").map(ends);
  const unlinked = stretches(moments, ({ linked }) => !linked).map(ends);
  const silences = known.map((stretch, place) => [stretch.at(-1).x, known[place + 1]?.[0].x ?? 0]);
  const outages = [...unlinked, ...silences.filter(([from, to]) => to - from > GAP_S)];

  path("confidence", known.map((stretch) => `M${line(stretch)}`));
  path("area", known.map((stretch) => `M${stretch[0].x} ${FLOOR}L${line(stretch)}V${FLOOR}Z`));
  path("lost", lost.map(([from, to]) => `M${from} ${FLOOR}H${to}`));
  path("feedback", moments.filter(({ answers }) => answers > 0).map(({ x }) => `M${x} 88V98`));
  path("outage", outages.map(([from, to]) => `M${from} 0H${to}V100H${from}Z`));

  const mean = moments.reduce((sum, { confidence }) => sum + confidence, 0) / (moments.length || 1);
  chart.ariaLabel = `Last two minutes: mean confidence ${percent(mean)}, ${count(outages.length, "outage")}`;
}
