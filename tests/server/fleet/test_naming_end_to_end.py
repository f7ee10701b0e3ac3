"""Naming through the API, with the real server, face models and client, and two public-domain portraits."""

import threading
import time
from contextlib import contextmanager, nullcontext

import cv2
import numpy as np
import skimage.data
from matplotlib import cbook

from heeler.types.frame import Frame
from heeler_robot.bank.folder import BankFolder
from heeler_robot.cameras.camera import FrameSource
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.run import RunOptions, run
from heeler_server.local import local_server
from support.dashboard import wait_until
from support.network import dashboard

LEFT, RIGHT = 0, 1


def two_people():
    hopper = cv2.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    left = cv2.resize(skimage.data.astronaut()[:400, 70:390, ::-1], (240, 300))
    return np.hstack(
        [left, cv2.resize(cv2.copyMakeBorder(hopper, *[90] * 4, cv2.BORDER_REPLICATE), (240, 300))]
    )


@contextmanager
def following(join, data):
    ended, image = threading.Event(), two_people()

    def frames():
        for index in range(10**6):
            if ended.wait(0.15):
                return
            yield Frame(index, time.monotonic(), np.roll(image, round(3 * np.sin(index / 3)), axis=1))

    camera = nullcontext(FrameSource(frames(), CameraSettings(check_motion=False)))
    thread = threading.Thread(target=run, args=(RunOptions(data, join=join, name="rex"), camera))
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


class Operator:
    def __init__(self, api):
        self.api = api

    def robot(self):
        time.sleep(0.1)
        return self.api.get("/api/robot?name=rex").json()

    def status(self):
        return self.robot().get("status") or {}

    def post(self, **command):
        return self.api.post("/api/robot/commands?name=rex", json=command)

    def do(self, **command):
        """Returns the command once it is settled."""
        sent = self.post(**command).raise_for_status().json()["id"]
        return wait_until(
            lambda: [c for c in self.robot()["commands"] if c["id"] == sent and c["outcome"] != "pending"]
        )[0]

    def click(self, side):
        def face():
            overlay = self.api.get("/api/robot/frame?name=rex&after=0").json()["overlay"]
            boxes = [found["box"] for found in overlay["detections"] if found["kind"] == "face"]
            return next(((overlay["frame_index"], box) for box in boxes if box[0] // 240 == side), None)

        before, (index, box) = self.status()["target_id"], wait_until(face)
        assert self.do(action="select", frame_index=index, box=box)["outcome"] == "done"
        wait_until(lambda: self.status()["target_id"] > before)

    def detections(self):
        return {person["name"]: person["detections"] for person in self.api.get("/api/people").json()}


def test_a_name_stays_with_its_person_from_the_first_click_to_forgetting(shared, tmp_path):
    data = tmp_path / "robot"
    with local_server(tmp_path / "server", robot_data=(data,)) as server, dashboard(server) as api:
        operator = Operator(api)
        with following(server.join, data):
            wait_until(lambda: operator.status().get("lock") == "unconfirmed", 200)
            assert "Confirm or choose" in operator.do(action="name", person="Ada")["reason"]
            operator.click(LEFT)
            assert operator.status()["person"] is None and operator.detections() == {}

            assert operator.do(action="name", person="Ada")["outcome"] == "done"
            wait_until(lambda: api.get("/api/people").json()[0]["faces"])
            operator.click(LEFT)
            wait_until(lambda: operator.status()["person"] == "Ada")

            operator.click(RIGHT)
            learned = operator.detections()
            wait_until(lambda: "another face" in operator.post(action="name", person="Ada").json()["detail"])
            assert operator.status()["person"] is None and operator.detections() == learned

            operator.click(LEFT)
            wait_until(lambda: operator.status()["person"] == "Ada")
            operator.click(RIGHT)
            assert operator.do(action="name", person="Ada", same_person=True)["outcome"] == "done"
            wait_until(lambda: BankFolder(data).load("Ada"))

        api.delete("/api/person?name=Ada").raise_for_status()
        assert "Ada" not in api.get("/api/fleet").text and not BankFolder(data).load("Ada")
        assert api.get("/api/robot/frame?name=rex").status_code == 404
