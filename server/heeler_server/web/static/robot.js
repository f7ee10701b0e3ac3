// The robot being watched: its picture, lock, floor, figures, timeline and commands.

import { send, stop, unsentStops } from "./commands.js";
import { ask, byId, field, fill, setText, setToned, syncList, toast } from "./dom.js";
import { Floor } from "./floor.js";
import { Outcome } from "./outcome.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { Video } from "./video.js";
import { ACTIONS, baseOf, capitalised, duration, figuresOf, lockOf, OUTCOME_TONES, stateOf } from "./words.js";

const SHOWN_COMMANDS = 3;

export class RobotPanel {
  #panel = byId("robot");
  #outcomes = {
    drive: new Outcome("drive-outcome", "stop", "resume"),
    select: new Outcome("select-outcome", "select"),
    confirm: new Outcome("confirm-outcome", "confirm"),
    name: new Outcome("name-outcome", "name"),
  };
  #stage = new Stage(
    ({ frame_index }, { x, y, w, h }) => this.#send("select", { action: "select", frame_index, box: [x, y, w, h] }),
    (why) => this.#outcomes.select.say(why, "warn"),
  );
  #robot = null;
  #feeds = [];
  #namedTarget = null; // Whom the operator had in view on starting to type a name.
  #naming = null; // The name command whose text is still in the field.

  constructor() {
    byId("stop").onclick = () => this.stop();
    byId("resume").onclick = () => this.#send("drive", { action: "resume" });
    byId("confirm").onclick = () => {
      const { frame } = this.#stage;
      if (frame) this.#send("confirm", { action: "confirm", target_id: frame.target_id, frame_index: frame.frame_index });
      else this.#outcomes.confirm.say("There is no live picture, so you cannot see who it is.", "warn");
    };
    byId("person").oninput = ({ target }) => {
      this.#namedTarget = target.value ? (this.#namedTarget ?? this.#target()) : null;
      this.#naming = null;
    };
    byId("naming").onsubmit = (event) => {
      event.preventDefault();
      byId("save-name").focus(); // Out of the field, S is a stop again.
      this.#name({ action: "name", person: byId("person").value, target_id: this.#namedTarget ?? this.#target() });
      this.#namedTarget = null;
    };
  }

  async stop() {
    const robot = this.#robot;
    if (!robot) return toast("No robot is in view, so none was stopped.");
    const sent = stop(robot.name);
    this.show(robot);
    const command = await sent;
    if (command && this.#robot?.name === robot.name) this.#outcomes.drive.say("Stop sent…", "info", command.id);
  }

  /** Starts the feeds afresh, as after a break in which their connections may have died unseen. */
  reopen() {
    for (const feed of this.#feeds) feed.close();
    const name = this.#robot?.name;
    this.#feeds = name ? [new Video(name, this.#stage), new Timeline(name), new Floor(name)] : [];
  }

  /** `robot` is its newest entry in the fleet, or null to watch none. */
  show(robot) {
    const changed = robot?.name !== this.#robot?.name;
    const pictureGone = robot?.picture_age_s === null && this.#robot?.picture_age_s !== null;
    this.#robot = robot;
    if (changed) this.#startWatching();
    else if (pictureGone) this.#stage.clear();
    this.#panel.hidden = !robot;
    if (!robot) return;

    const panel = this.#panel;
    fill(panel, figuresOf(robot));
    setToned(field(panel, "state"), stateOf(robot));
    panel.toggleAttribute("data-stale", robot.stale);
    this.#showStanding(robot);
    byId("resume").classList.toggle("primary", !robot.stale && Boolean(robot.base?.latched));
    setText(byId("held-back"), robot.held_back && !robot.stale ? `Not stored as ${robot.person}. ${robot.held_back}` : "");
    if (robot.commands.some(({ id, outcome }) => id === this.#naming && outcome === "done")) this.#clearName();
    for (const [slot, line] of Object.entries(this.#outcomes)) line.show(robot, slot === "drive" ? pendingStop(robot) : null);
    this.#showCommands(robot);
  }

  /** The lock and the base. What is only last known loses its colour, and says so. */
  #showStanding(robot) {
    const lastKnown = field(this.#panel, "last-known");
    lastKnown.hidden = !(robot.stale && robot.status);
    fill(lastKnown, { ago: duration(robot.status_age_s + robot.behind_s) });
    for (const [name, words] of [["lock", lockOf(robot)], ["motion", baseOf(robot)]]) {
      const notice = field(this.#panel, name);
      notice.hidden = !robot.status;
      notice.dataset.tone = robot.stale ? "muted" : words.tone;
      fill(notice, { title: robot.stale ? `Last known: ${words.title.toLowerCase()}` : words.title, why: words.why });
    }
    byId("confirm").hidden = !robot.confirmable;
  }

  /** Whose box is on the screen, which may be a moment behind the figures. */
  #target() {
    return (this.#stage.frame ?? this.#robot).target_id;
  }

  /** Resolves to the command, or to the error that the line in `slot` now shows. */
  async #send(slot, command) {
    const [{ name }, line] = [this.#robot, this.#outcomes[slot]];
    const say = (...words) => this.#robot?.name === name && line.say(...words);
    say(`${ACTIONS[command.action]} sent…`, "info");
    try {
      const sent = await send(name, command);
      say(`${ACTIONS[command.action]} sent…`, "info", sent.id);
      return sent;
    } catch (error) {
      say(`Not done. ${error.message}`, "bad");
      return error;
    }
  }

  async #name(command) {
    const { name } = this.#robot;
    const answer = await this.#send("name", command);
    this.#naming = answer.id;
    if (answer.status !== 409) return;
    const merge = await ask({
      title: `Is this the same ${command.person.trim()}?`,
      text: `${answer.message} If you go on, both are stored as one person, and only forgetting them undoes that.`,
      no: "Use another name",
      yes: "Same person",
    });
    if (merge && this.#robot?.name === name) this.#name({ ...command, same_person: true });
  }

  #clearName() {
    byId("naming").reset();
    this.#namedTarget = this.#naming = null;
  }

  #startWatching() {
    this.#stage.clear();
    this.#clearName();
    for (const line of Object.values(this.#outcomes)) line.clear();
    byId("commands").replaceChildren();
    byId("floor-view").hidden = true;
    this.reopen();
  }

  #showCommands({ commands }) {
    const newest = commands.toReversed().filter(({ outcome }, place) => place < SHOWN_COMMANDS || outcome === "pending");
    field(this.#panel, "no-commands").hidden = newest.length > 0;
    syncList(byId("commands"), "command-row", newest, ({ id }) => id, (row, { action, outcome, reason, age_s }) => {
      fill(row, { what: ACTIONS[action], when: age_s < 5 ? "" : `${duration(age_s)} ago`, why: reason ?? "" });
      setToned(field(row, "outcome"), [capitalised(outcome), OUTCOME_TONES[outcome]]);
    });
  }
}

function pendingStop({ name, stopPending, stale }) {
  if (unsentStops().includes(name)) return ["Stop pending: it has not reached the server yet. The robot may be moving.", "bad"];
  if (stopPending && stale) return ["Stop pending: it will be delivered when the link returns. The robot may be moving.", "bad"];
  return stopPending ? ["Stop pending: the robot has not confirmed it yet.", "bad"] : null;
}
