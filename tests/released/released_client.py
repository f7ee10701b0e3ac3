"""Runs on the released code alone: offers a recording's frames, syncs the bank, and prints what came back."""

import dataclasses
import json
import sys
import time
from pathlib import Path

import cv2
from heeler.messages import Feedback, Hello, Offer, Receipt, Status
from heeler_robot.bank_copy import BankCopy
from heeler_robot.grpc_transport import GrpcTransport
from heeler_robot.recording import Recording

from heeler.settings import TrackerSettings


def wait_for(news):
    deadline_s = time.monotonic() + 60
    while not (result := news()):
        assert time.monotonic() < deadline_s
        time.sleep(0.02)
    return result


def main(join, data, folder, person):
    recording, settings = Recording(Path(folder)), TrackerSettings()
    answers, commands = [], []

    def answered():
        for message in link.receive(time.monotonic()):
            (answers if isinstance(message, Feedback) else commands).append(message)
        return len(answers) > number

    with (
        GrpcTransport(join, Path(data), "old", Hello(1, settings)) as link,
        BankCopy(Path(data), settings, link) as copy,
    ):
        copy.follow(person)
        wait_for(lambda: link.connection(time.monotonic()) is not None)
        for number, entry in enumerate(recording.entries()):
            frame, now_s = recording.frame(entry), time.monotonic()
            jpeg = cv2.imencode(".jpg", frame.image)[1].tobytes()
            seen = frame.index, frame.captured_at_s, jpeg, frame.size, 1, entry.estimate
            link.report(Status(now_s, entry.estimate, 1, True, person, None))
            link.send(Offer(number + 1, *seen, introduces=not number, chosen=True, person=person), now_s)
            wait_for(answered)
        wait_for(lambda: len(copy.bank or ()) >= 3)
        entries = len(copy.bank)
        print(json.dumps({"answers": list(map(dataclasses.asdict, answers)), "entries": entries}), flush=True)
        wait_for(lambda: answered() and commands)
        link.report(Receipt(commands[0].id))
        print(commands[0].action, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
