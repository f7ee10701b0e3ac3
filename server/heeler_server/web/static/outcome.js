// A line beside a button, which says what became of the last press.

import { byId, setToned } from "./dom.js";
import { ACTIONS, OUTCOME_TONES } from "./words.js";

const SHOWN_S = { done: 4, refused: 20, discarded: 20 };
const NOTE_MS = 8000;
const DONE = { stop: "Stop delivered.", resume: "Resume delivered.", select: "Chosen.", confirm: "Confirmed.", name: "Stored in the bank." };

export class Outcome {
  #line;
  #actions;
  #note = null;

  constructor(id, ...actions) {
    [this.#line, this.#actions] = [byId(id), actions];
  }

  /** What the page itself has to say. It stands for a while, or until the server lists the command `untilId`. */
  say(text, tone, untilId = null) {
    this.#note = { text, tone, untilId, at: performance.now() };
    setToned(this.#line, [text, tone]);
  }

  clear() {
    this.#note = null;
    setToned(this.#line, ["", "muted"]);
  }

  /** `urgent` is text and tone that come before all else. */
  show(robot, urgent = null) {
    const note = this.#note;
    if (note && (performance.now() - note.at > NOTE_MS || robot.commands.some(({ id }) => id === note.untilId))) {
      this.#note = null;
    }
    const newest = robot.commands.findLast(({ action }) => this.#actions.includes(action));
    const told = this.#note ? [note.text, note.tone] : newest && inWords(newest, robot.behind_s);
    setToned(this.#line, urgent ?? told ?? ["", "muted"]);
  }
}

function inWords({ action, outcome, reason, age_s }, behindS) {
  if (age_s + behindS > (SHOWN_S[outcome] ?? SHOWN_S.refused)) return null;
  const words = { pending: reason ?? `${ACTIONS[action]} sent…`, done: DONE[action] };
  return [words[outcome] ?? `Not done. ${reason}`, OUTCOME_TONES[outcome]];
}
