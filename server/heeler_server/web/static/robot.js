// The robot being watched: its picture, figures, timeline and commands.

import { about, request } from "./api.js";
import { byId, field, fill, setToned, syncList, toast } from "./dom.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { Video } from "./video.js";
import { duration, figuresOf, sentence, stateOf } from "./words.js";

const SHOWN_COMMANDS = 3;
const ACTIONS = { stop: "Stop", resume: "Resume", select: "Choose target", confirm: "Confirm", name: "Name" };
const OUTCOMES = { pending: "info", done: "good", refused: "bad", discarded: "warn" };

export async function command(name, wish) {
  try {
    await request("POST", about("robot/commands", name), wish);
    return true;
  } catch (error) {
    toast(`${ACTIONS[wish.action]} for ${name} failed. ${error.message}`);
    return false;
  }
}

export class RobotPanel {
  #panel = byId("robot");
  #stage = new Stage(({ frame_index }, { x, y, w, h }) => {
    this.#command({ action: "select", frame_index, box: [x, y, w, h] });
  });
  #robot = null;
  #feeds = [];
  #namedTarget = null; // Whom the operator had in view on starting to type a name.

  constructor() {
    byId("stop").onclick = () => this.stop();
    byId("resume").onclick = () => this.#command({ action: "resume" });
    byId("confirm").onclick = () => this.#command({ action: "confirm", target_id: this.#target() });
    byId("person").oninput = ({ target }) => {
      this.#namedTarget = target.value ? (this.#namedTarget ?? this.#target()) : null;
    };
    byId("naming").onsubmit = async (event) => {
      event.preventDefault();
      const wish = { action: "name", person: byId("person").value, target_id: this.#namedTarget ?? this.#target() };
      if (await this.#command(wish)) this.#clearName();
    };
  }

  stop() {
    if (this.#robot) this.#command({ action: "stop" });
  }

  /** Starts the video and timeline afresh, as after a break in which their connections may have died unseen. */
  reopen() {
    for (const feed of this.#feeds) feed.close();
    const name = this.#robot?.name;
    this.#feeds = name ? [new Video(name, this.#stage), new Timeline(name)] : [];
  }

  /** `robot` is its newest entry in the fleet, or null to watch none. */
  show(robot) {
    const changed = robot?.name !== this.#robot?.name;
    this.#robot = robot;
    if (changed) this.#startWatching();
    this.#panel.hidden = !robot;
    if (!robot) return;

    const panel = this.#panel;
    const latched = robot.base?.latched;
    fill(panel, { ...figuresOf(robot), "latched-why": latched ? `${sentence(latched.replace(/\.$/, ""))}.` : "" });
    setToned(field(panel, "state"), stateOf(robot));
    field(panel, "figures").toggleAttribute("data-stale", robot.stale);
    field(panel, "latched").hidden = !latched;
    field(panel, "unconfirmed").hidden = !robot.unconfirmed;
    byId("resume").classList.toggle("primary", Boolean(latched));
    byId("naming").querySelector("button").disabled = !robot.target_id;
    this.#showCommands(robot);
  }

  /** Whose box is on the screen, which may be a moment behind the figures. */
  #target() {
    return (this.#stage.frame ?? this.#robot).target_id;
  }

  #command(wish) {
    toast(null);
    return command(this.#robot.name, wish);
  }

  #clearName() {
    byId("naming").reset();
    this.#namedTarget = null;
  }

  #startWatching() {
    this.#stage.clear();
    this.#clearName();
    byId("commands").replaceChildren();
    this.reopen();
  }

  #showCommands({ commands, connected }) {
    const newest = commands.toReversed().filter(({ outcome }, place) => place < SHOWN_COMMANDS || outcome === "pending");
    field(this.#panel, "no-commands").hidden = newest.length > 0;
    syncList(byId("commands"), "command-row", newest, ({ id }) => id, (row, { action, outcome, reason, age_s }) => {
      const waits = outcome === "pending" && action === "stop" && !connected;
      const why = waits ? "Will be delivered when the link returns." : (reason ?? "");
      fill(row, { what: ACTIONS[action], when: age_s < 5 ? "" : `${duration(age_s)} ago`, why });
      setToned(field(row, "outcome"), [sentence(outcome), OUTCOMES[outcome]]);
    });
  }
}
