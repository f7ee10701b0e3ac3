// The newest snapshot of the fleet, and how old it is. It comes by WebSocket, and by polling whenever that
// is silent: iOS refuses WebSockets on a self-signed certificate, and a full server refuses them to anyone.

import { openSocket, request } from "./api.js";

const RETRY_MS = 2000;
const POLL_AFTER_MS = 500;
const STALE_AFTER_MS = 2500;
const DEAD_AFTER_MS = 6000;
const DRIFT_MS = 0.1; // How far the two clocks may part between snapshots.

export class Live {
  fleet = null;
  fault = "";
  #changed;
  #socket = null;
  #heardAt = 0;
  #polling = false;
  #offset = Infinity; // Our clock less the server's, judged by the quickest snapshot, so that a backlog looks old.

  /** `changed(returned)` is called often; `returned` is true when news comes after a break. */
  start(changed) {
    if (this.#changed) return;
    this.#changed = changed;
    this.#connect();
    setInterval(() => this.#tick(), POLL_AFTER_MS / 2);
    this.#tick();
  }

  /** The least that the server's clock can read now, in seconds. */
  get serverClockS() {
    return (performance.now() - this.#offset) / 1000;
  }

  get ageS() {
    return this.fleet ? Math.max(0, this.serverClockS - this.fleet.clock_s) : Infinity;
  }

  get stale() {
    return this.fleet ? this.ageS * 1000 > STALE_AFTER_MS : this.fault !== "";
  }

  #tick() {
    if (this.#socket && performance.now() - this.#heardAt > DEAD_AFTER_MS) this.#reconnect();
    if (this.ageS * 1000 < POLL_AFTER_MS) return;
    if (!this.#polling && !document.hidden) this.#poll();
    this.#changed(false);
  }

  async #poll() {
    const askedAt = performance.now();
    this.#polling = true;
    try {
      const snapshot = await request("GET", "fleet");
      // It was taken after it was asked for. If our offset denies that, the server's clock has started afresh.
      if (snapshot.clock_s * 1000 + this.#offset < askedAt - POLL_AFTER_MS) [this.#offset, this.fleet] = [Infinity, null];
      this.#take(snapshot);
    } catch (error) {
      this.fault = error.message;
    } finally {
      this.#polling = false;
    }
  }

  #connect() {
    this.#heardAt = performance.now();
    this.#socket = openSocket("live");
    this.#socket.onclose = () => this.#reconnect();
    this.#socket.onmessage = ({ data }) => {
      this.#heardAt = performance.now();
      this.#take(JSON.parse(data));
    };
  }

  #reconnect() {
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#socket = null;
    setTimeout(() => this.#connect(), RETRY_MS);
  }

  #take(snapshot) {
    if (snapshot.clock_s < this.fleet?.clock_s) return;
    const returned = this.fault !== "";
    this.#offset = Math.min(this.#offset + DRIFT_MS, performance.now() - snapshot.clock_s * 1000);
    [this.fleet, this.fault] = [snapshot, ""];
    this.#changed(returned);
  }
}

export const live = new Live();
