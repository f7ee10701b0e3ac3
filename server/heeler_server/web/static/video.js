// One robot's video. It starts as JPEGs over the HTTP port, moves to WebRTC once a picture has come that way,
// and moves back when pictures stop coming. While no WebSocket opens, it asks for each picture by plain HTTP.
// On every route a picture is shown only with its own frame's record.

import { about, openSocket, request } from "./api.js";
import { byId } from "./dom.js";
import { frameOf } from "./overlay.js";
import { grab } from "./stamp.js";

const JPEGS_IN_FLIGHT = 2;
const WEBRTC_CONNECTS_MS = 8000;
const WEBRTC_LATE_MS = 1500;
const RETRY_MS = 1000;
const SOCKET_OPENS_MS = 700;
const KEPT_RECORDS = 64;

export class Video {
  #robot;
  #stage;
  #socket;
  #peer = null;
  #onWebrtc = false;
  #closed = false;
  #asked = 0;
  #jpegRecord = null;
  #stampRecords = new Map();
  #early = null; // A WebRTC picture that overtook its record.
  #records = 0;
  #shownRecord = 0;
  #giveUp = null;
  #callback;
  #dismissed = false; // The server closed the socket, and said why.

  constructor(robot, stage) {
    this.#robot = robot;
    this.#stage = stage;
    this.#connect();
    this.#poll();
  }

  close() {
    this.#closed = true;
    this.#endWebrtc();
    this.#socket.close();
  }

  #connect() {
    if (this.#closed) return;
    this.#asked = 0;
    this.#socket = openSocket(about("robot/video", this.#robot));
    this.#socket.onopen = () => {
      this.#askForJpegs();
      if (window.RTCPeerConnection && byId("webrtc").requestVideoFrameCallback) this.#offerWebrtc();
    };
    this.#socket.onmessage = ({ data }) => (data instanceof Blob ? this.#gotJpeg(data) : this.#got(JSON.parse(data)));
    this.#socket.onclose = ({ reason }) => {
      if (this.#closed) return;
      this.#endWebrtc();
      this.#dismissed = Boolean(reason);
      this.#stage.fail(reason || null);
      setTimeout(() => this.#connect(), RETRY_MS);
    };
  }

  async #poll() {
    const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    let shown = null;
    await pause(SOCKET_OPENS_MS);
    while (!this.#closed) {
      const wanted = this.#socket.readyState !== WebSocket.OPEN && !this.#dismissed;
      const path = about("robot/frame", this.#robot) + (shown === null ? "" : `&after=${shown}`);
      shown = wanted ? await this.#fetchStill(path).catch(() => null) : null;
      if (shown === null) await pause(RETRY_MS);
    }
  }

  /** Resolves to the frame's index. */
  async #fetchStill(path) {
    const { overlay, jpeg } = await request("GET", path);
    const record = this.#recordOf({ overlay });
    const bytes = Uint8Array.from(atob(jpeg), (letter) => letter.charCodeAt(0));
    this.#show(await createImageBitmap(new Blob([bytes])), record, "Polling");
    return overlay.frame_index;
  }

  #recordOf(message) {
    const seenAt = performance.now() - message.overlay.age_s * 1000;
    return { ...message, frame: frameOf(message.overlay), seenAt, number: ++this.#records };
  }

  #send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #got(message) {
    if (message.type === "answer") {
      this.#peer?.setRemoteDescription(message).catch(() => this.#fallBack());
    } else if (message.type === "no-webrtc") {
      this.#fallBack();
    } else {
      const record = this.#recordOf(message);
      if (message.type === "jpeg") this.#jpegRecord = record;
      else this.#gotStampRecord(record);
    }
  }

  #show(bitmap, { frame, seenAt, number, picture_size }, route) {
    if (this.#closed || number < this.#shownRecord) return bitmap.close();
    this.#shownRecord = number;
    this.#stage.show({ bitmap, size: picture_size ?? [bitmap.width, bitmap.height], frame, seenAt, route });
  }

  #askForJpegs() {
    for (; !this.#onWebrtc && this.#asked < JPEGS_IN_FLIGHT; this.#asked++) this.#send({ type: "next" });
  }

  async #gotJpeg(jpeg) {
    const [record, socket] = [this.#jpegRecord, this.#socket];
    try {
      this.#show(await createImageBitmap(jpeg), record, "HTTP");
    } finally {
      if (socket === this.#socket) this.#asked--;
      this.#askForJpegs();
    }
  }

  async #offerWebrtc() {
    const peer = (this.#peer = new RTCPeerConnection({ iceServers: [] }));
    const video = byId("webrtc");
    const { receiver } = peer.addTransceiver("video", { direction: "recvonly" });
    receiver.jitterBufferTarget = 0;
    video.srcObject = new MediaStream([receiver.track]);
    video.play().catch(() => peer === this.#peer && this.#fallBack()); // `autoplay` would wait to be seen.
    const onPicture = () => {
      this.#callback = video.requestVideoFrameCallback(onPicture);
      this.#gotStamped(grab(video));
    };
    this.#callback = video.requestVideoFrameCallback(onPicture);
    peer.onconnectionstatechange = () => peer.connectionState === "failed" && this.#fallBack();
    const connectedInTime = () => peer !== this.#peer || peer.connectionState === "connected";
    setTimeout(() => connectedInTime() || this.#fallBack(), WEBRTC_CONNECTS_MS);
    await peer.setLocalDescription();
    this.#send({ type: "offer", sdp: peer.localDescription.sdp });
  }

  #gotStampRecord(record) {
    if (!this.#peer) return;
    this.#stampRecords.set(record.stamp, record);
    if (this.#stampRecords.size > KEPT_RECORDS) this.#stampRecords.delete(this.#stampRecords.keys().next().value);
    this.#giveUp ??= setTimeout(() => this.#fallBack(), this.#onWebrtc ? WEBRTC_LATE_MS : WEBRTC_CONNECTS_MS);
    if (this.#early) this.#gotStamped(this.#early);
  }

  #gotStamped(picture) {
    if (this.#early !== picture) this.#early?.bitmap.close();
    const record = this.#stampRecords.get(picture.stamp);
    this.#early = record ? null : picture;
    if (!record) return;
    clearTimeout(this.#giveUp);
    this.#giveUp = null;
    this.#onWebrtc = true;
    this.#show(picture.bitmap, record, "WebRTC");
  }

  #fallBack() {
    if (!this.#peer) return;
    this.#endWebrtc();
    this.#send({ type: "no-webrtc" });
    this.#askForJpegs();
  }

  #endWebrtc() {
    if (this.#peer) byId("webrtc").cancelVideoFrameCallback(this.#callback);
    clearTimeout(this.#giveUp);
    this.#peer?.close();
    this.#early?.bitmap.close();
    this.#stampRecords.clear();
    this.#peer = this.#early = this.#giveUp = null;
    this.#onWebrtc = false;
  }
}
