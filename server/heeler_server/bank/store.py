"""The server's bank: what it has learned of each person, and the dictionary for robots."""

import hashlib
import logging
import math
import sqlite3
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from heeler.bank.profile import Describer
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler.types.arrays import Floats, Image, Model
from heeler.types.box import Box
from heeler.types.names import check_name
from heeler_protos import bank_file
from heeler_protos.bank_copies import copies_folder, remove_copies
from heeler_protos.v1.bank_pb2 import BankCheck, BankEntry, BankFetch, BankFile, BankIndex, BankPieces
from heeler_server.bank import galleries, people
from heeler_server.bank.database import Database
from heeler_server.bank.embeddings import SFACE
from heeler_server.bank.entries import ENTRIES, ProfileEntries
from heeler_server.bank.galleries import NO_EMBEDDINGS, BodyLooks, GalleryKey, day_of
from heeler_server.bank.people import Record, UnknownPerson
from heeler_server.bank.summary import PersonSummary, matching, summarise

__all__ = ["BankStore", "StoredPerson", "UnknownPerson"]

log = logging.getLogger(__name__)

MAX_PROFILES = 6
MAX_DICTIONARY_BYTES = 16_000_000
MAX_PIECES_BYTES = 16_000
CACHED_SHELVES = 24
WELCOME_S = 10.0
"""How long a robot's word that it took up a name after it was forgotten holds, or is waited for."""


@dataclass(frozen=True)
class _Lesson:
    teacher: "StoredPerson"
    description: tuple[Model, dict[str, Model], tuple[float, float]]
    embeddings: dict[GalleryKey, Floats]
    at: float


class StoredPerson:
    """One robot's access to one person. Once they are forgotten it knows and learns nothing, for good."""

    def __init__(
        self,
        store: "BankStore",
        name: str,
        settings: TrackerSettings,
        face_model: str,
        body_model: str | None,
    ) -> None:
        self.name = check_name(name)
        self.trouble: str | None = None
        """Why the last sighting could not be stored."""
        self._face_model, self._body_model = face_model, body_model
        self._store = store
        self._describer = Describer(settings)
        self._key: bytes | None = None
        with store._database.transaction() as sql:
            self._record(sql)

    @property
    def known(self) -> bool:
        """Whether the bank has ever held them."""
        return self._key is not None

    @property
    def forgotten(self) -> bool:
        with self._store._database.transaction() as sql:
            return self._record(sql) is None and self._key is not None

    def faces(self) -> Floats:
        """Those of the face model, one unit vector a row."""
        with self._store._database.transaction() as sql:
            record = self._record(sql)
            return galleries.faces(sql, record.id, self._face_model) if record else NO_EMBEDDINGS

    def bodies(self) -> BodyLooks:
        """Those of the body model."""
        with self._store._database.transaction() as sql:
            if not (self._body_model and (record := self._record(sql))):
                return BodyLooks()
            return galleries.bodies(sql, record.id, self._body_model, day_of(self._store._clock()))

    def learn(
        self, image: Image, box: Box, embedding: Floats | None = None, body: Floats | None = None
    ) -> bool:
        """Add a confirmed sighting, with its face and body embeddings. True means that it is stored."""
        if box.intersection(Box(0, 0, image.shape[1], image.shape[0])) is None:
            return False
        now, embeddings = self._store._clock(), {}
        if embedding is not None:
            embeddings[GalleryKey(self._face_model)] = embedding
        if body is not None and self._body_model:
            embeddings[GalleryKey(self._body_model, day_of(now))] = body
        return self._commit(_Lesson(self, self._describer.describe(image, box), embeddings, now))

    def _commit(self, lesson: _Lesson) -> bool:
        try:
            with self._store._database.transaction(write=True, durable=not self.known) as sql:
                record = self._record(sql)
                if record is None:
                    if self._key is not None or self._store._holds_back(sql, lesson):
                        return False
                    record = people.create(sql, self.name, lesson.at)
                if profile := self._describer.profile:
                    self._store._shelf_with_room(sql, record, profile).add(*lesson.description)
                for key, embedding in lesson.embeddings.items():
                    galleries.add(sql, record.id, key, embedding)
                _count(sql, record.id, 1, lesson.at)
        except HeelerError as error:
            if str(error) != self.trouble:
                log.error("The bank is not learning. %s", error)
            self.trouble = str(error)
            return False
        self._key, self.trouble = record.key, None
        return True

    def _record(self, sql: sqlite3.Connection) -> Record | None:
        record = people.find(sql, self.name)
        if record is None or self._key not in (None, record.key):
            return None
        self._key = record.key
        return record


class BankStore:
    """The bank in one data folder. Every method blocks and is thread-safe, and processes may share it."""

    def __init__(
        self, data_dir: Path, clock: Callable[[], float] = time.time, robot_data: Sequence[Path] = ()
    ) -> None:
        """`robot_data` are the data folders of robots on this computer, which forgetting reaches at once."""
        self._clock = clock
        self._robot_data = robot_data
        self._shelf = lru_cache(CACHED_SHELVES)(ProfileEntries)
        self._welcomed: dict[str, tuple[float, float]] = {}
        """For a barred name: when a robot took it up, and when the robot last said so."""
        self._waiting: dict[str, _Lesson] = {}
        self._database = Database(data_dir, self._shelf.cache_clear)
        try:
            self._database.scrub()
        except HeelerError as error:
            log.error("Traces of a forgotten person are still in the bank's files. %s", error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def person(
        self, name: str, settings: TrackerSettings, face_model: str = SFACE, body_model: str | None = None
    ) -> StoredPerson:
        """The models are those that the caller's embeddings come from. Nothing is stored until `learn`."""
        return StoredPerson(self, name, settings, face_model, body_model)

    def holds(self, name: str) -> bool:
        with self._database.transaction() as sql:
            return people.find(sql, check_name(name)) is not None

    def forgot(self, name: str) -> bool:
        """Whether somebody of this name was forgotten, and nobody has been stored under it since."""
        with self._database.transaction() as sql:
            return people.find(sql, name) is None and people.forgotten_at(sql, name) is not None

    def people(self, search: str = "", limit: int | None = None) -> list[PersonSummary]:
        """By name. Each is read in a transaction of its own, so that a long list holds up no robot."""
        with self._database.transaction() as sql:
            ids = matching(sql, search, limit)
        found = []
        for person in ids:
            with self._database.transaction() as sql:
                found.append(summarise(sql, person))
        return [summary for summary in found if summary]

    def forget(self, name: str) -> None:
        """Remove the person from the server's files now, and from each robot when it next connects."""
        with self._database.transaction(write=True, durable=True) as sql:
            record = people.require(sql, check_name(name))
            keys = people.keys_of(sql, record.id)
            people.delete(sql, record, self._clock())
            self._shelf.cache_clear()
        for robot_data in self._robot_data:
            try:
                remove_copies(copies_folder(robot_data), keys)
            except OSError as error:
                log.error("The robot on this computer keeps its copy until it next connects. %s", error)
        try:
            self._database.scrub()
        except HeelerError as error:
            raise HeelerError(
                f"{name!r} is forgotten, but traces are still in the bank's files. {error} "
                "Then run `heeler bank list`, which removes them."
            ) from error

    def export(self, name: str) -> bytes:
        """The person as a `.bank` file."""
        with self._database.transaction() as sql:
            record = people.require(sql, check_name(name))
            contents = BankFile(
                person=record.name,
                keys=people.keys_of(sql, record.id),
                galleries=galleries.to_file(sql, record.id),
            )
            for profile in _profiles(sql, record.id):
                rows = sql.execute(ENTRIES, (record.id, profile))
                contents.shelves.add(
                    profile=profile, entries=[BankEntry(id=n, data=data) for n, data in rows]
                )
        return bank_file.to_bytes(contents)

    def import_(self, data: bytes, name: str | None = None, source: str = "The file") -> str:
        """Add a `.bank` file to the person it names, or to `name`: all of it or none. Returns the name."""
        contents = bank_file.from_bytes(data, source)
        try:
            embeddings = galleries.from_file(contents)
        except ValueError as error:
            raise HeelerError(f"{source} is damaged: {error}.") from error
        name = check_name(contents.person if name is None else name)
        with self._database.transaction(write=True, durable=True) as sql:
            record = people.find(sql, name) or people.create(sql, name, self._clock())
            if name.casefold() == contents.person.casefold():
                people.add_keys(sql, record.id, contents.keys)
            for shelf in contents.shelves:
                if packed := [entry.data for entry in shelf.entries]:
                    support = self._shelf_with_room(sql, record, shelf.profile).absorb(packed)
                    _count(sql, record.id, support, self._clock())
            for key, gallery in embeddings.items():
                galleries.absorb(sql, record.id, key, gallery)
        return record.name

    def publish_dictionary(self, data: bytes) -> None:
        """Replace the dictionary that robots with a dictionary cue fetch."""
        if len(data) > MAX_DICTIONARY_BYTES:
            raise HeelerError(f"A dictionary for robots may have {MAX_DICTIONARY_BYTES // 10**6} MB at most.")
        Dictionary.from_bytes(data)
        row = hashlib.sha256(data).digest(), zlib.compress(data)
        with self._database.transaction(write=True, durable=True) as sql:
            sql.execute("DELETE FROM dictionary")
            sql.execute("INSERT INTO dictionary VALUES (?, ?)", row)

    def check(self, asked: BankCheck) -> BankIndex:
        """Answer a robot's `Check`; bank.proto says how."""
        name, now = asked.person, self._clock()
        named_at = now - asked.followed_for_s
        with self._database.transaction() as sql:
            self._expire(now)
            stale = people.forgotten_keys(sql, asked.person_keys)
            index = BankIndex(forgotten_keys=[*stale, *people.forgotten_keys(sql, asked.other_keys)])
            for (digest,) in sql.execute("SELECT digest FROM dictionary"):
                index.dictionary_digest = digest
            if not name:
                return index
            record, forgotten_at = people.find(sql, name), people.forgotten_at(sql, name)
            lesson = self._waiting.pop(name.casefold(), None)
            if (stale and not record) or (forgotten_at is not None and named_at < forgotten_at <= now):
                index.person_forgotten = True
                return index
            if record:
                index.key = record.key
                known = asked.profile in _profiles(sql, record.id)
                revisions = self._shelf(sql, record.id, asked.profile).index() if known else {}
                index.tag = hashlib.sha256(record.key + repr(sorted(revisions.values())).encode()).digest()[
                    :8
                ]
                if index.tag != asked.tag:
                    index.ids.extend(revisions.keys())
                    index.revisions.extend(revisions.values())
            elif forgotten_at is not None:
                self._welcomed[name.casefold()] = (named_at, now)
        if lesson:
            lesson.teacher._commit(lesson)
        return index

    def fetch(self, asked: BankFetch) -> BankPieces:
        """Answer a robot's `Fetch`; bank.proto says how."""
        if asked.dictionary_digest:
            query = "SELECT substr(data, ?, ?) FROM dictionary WHERE digest = ?"
            wanted: list[tuple[object, ...]] = [(asked.dictionary_digest,)]
        else:
            query = (
                "SELECT substr(data, ?, ?) FROM revisions JOIN people ON person = people.id "
                "WHERE key = ? AND revision = ?"
            )
            wanted = [(asked.key, min(revision, 2**63 - 1)) for revision in asked.revisions]
        reply, offset, room = BankPieces(), asked.offset, min(asked.max_bytes, MAX_PIECES_BYTES)
        with self._database.transaction() as sql:
            for thing in wanted:
                row = sql.execute(query, (offset + 1, room + 1, *thing)).fetchone()
                if not (room and row and row[0]):
                    break
                reply.pieces.append(row[0][:room])
                reply.unfinished = len(row[0]) > room
                offset, room = 0, max(0, room - len(row[0]))
        return reply

    def _holds_back(self, sql: sqlite3.Connection, lesson: _Lesson) -> bool:
        """A lesson about a barred name waits for its robot's `Check`, which it may have overtaken."""
        name = lesson.teacher.name.casefold()
        self._expire(self._clock())
        forgotten_at = people.forgotten_at(sql, name)
        named_at, _ = self._welcomed.get(name, (-math.inf, 0))
        if forgotten_at is None or not named_at < forgotten_at <= self._clock():
            return False
        self._waiting.setdefault(name, lesson)
        return True

    def _expire(self, now: float) -> None:
        self._welcomed = {name: times for name, times in self._welcomed.items() if now - times[1] < WELCOME_S}
        self._waiting = {
            name: lesson for name, lesson in self._waiting.items() if now - lesson.at < WELCOME_S
        }

    def _shelf_with_room(self, sql: sqlite3.Connection, record: Record, profile: str) -> ProfileEntries:
        shelf = self._shelf(sql, record.id, profile)
        if not len(shelf) and len(_profiles(sql, record.id)) >= MAX_PROFILES:
            raise HeelerError(
                f"{record.name!r} has models for {MAX_PROFILES} sets of cues, which is the limit. "
                "Use one of those sets or another name, or forget them first."
            )
        return shelf


def _profiles(sql: sqlite3.Connection, person: int) -> list[str]:
    return [
        name for (name,) in sql.execute("SELECT DISTINCT profile FROM entries WHERE person = ?", (person,))
    ]


def _count(sql: sqlite3.Connection, person: int, detections: int, at: float) -> None:
    sql.execute(
        "UPDATE people SET detections = detections + ?, learned_at = ? WHERE id = ?", (detections, at, person)
    )
