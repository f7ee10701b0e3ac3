// Sending commands. Each carries the time of its press, so that a stalled link cannot deliver it late.
// A Stop is the opposite: it is kept, across reloads too, and sent until the server has it.

import { about, request } from "./api.js";
import { toast } from "./dom.js";
import { live } from "./live.js";

const STOPS = `heeler-stops:${location.pathname}`;
const RETRY_MS = 500;

const sending = new Set();

/** Resolves to the command as the server took it. */
export async function send(name, command) {
  if (command.action === "resume" && unsentStops().includes(name)) {
    throw new Error("The Stop has not reached the server yet.");
  }
  return request("POST", about("robot/commands", name), { ...command, pressed_at_s: live.serverClockS });
}

/** The robots whose Stop the server has not acknowledged. */
export const unsentStops = () => JSON.parse(localStorage.getItem(STOPS) ?? "[]");

/** Resolves to the command if the first try gets through, and else to nothing. */
export function stop(name) {
  const sent = deliver(name);
  noteStop(name, true);
  return sent;
}

export function keepDeliveringStops() {
  setInterval(() => unsentStops().filter((name) => !sending.has(name)).forEach(deliver), RETRY_MS);
}

function noteStop(name, unsent) {
  const others = unsentStops().filter((other) => other !== name);
  localStorage.setItem(STOPS, JSON.stringify(unsent ? [...others, name] : others));
}

async function deliver(name) {
  sending.add(name);
  try {
    const command = await request("POST", about("robot/commands", name), { action: "stop" });
    noteStop(name, false);
    return command;
  } catch (error) {
    if (error.status !== 404) return;
    noteStop(name, false);
    toast(`${name} was not stopped. ${error.message} Press the robot's own stop button.`);
  } finally {
    sending.delete(name);
  }
}
