"""The settings file: a preset, and whatever the user changes."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ValidationError

from heeler import presets
from heeler.dictionary import Dictionary
from heeler.dictionary.dictionary import MAX_BYTES
from heeler.errors import HeelerError
from heeler.presets import with_dictionary_cue
from heeler.settings import Settings, TrackerSettings
from heeler_robot.bases.settings import BaseSettings
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.files.small_file import read_small_file
from heeler_robot.files.toml_file import read_toml
from heeler_robot.following.controller import FollowSettings
from heeler_robot.link.link import LinkSettings
from heeler_robot.safety.rules import SafetySettings


class Config(Settings):
    """Everything in a robot's settings file."""

    tracker: TrackerSettings = TrackerSettings()
    camera: CameraSettings = CameraSettings()
    link: LinkSettings = LinkSettings()
    follow: FollowSettings = FollowSettings()
    safety: SafetySettings = SafetySettings()
    base: BaseSettings = BaseSettings()
    dictionary: Path | None = None
    """A file from `heeler dictionary train`, for the `dictionary` cue. Relative to the settings file."""


def load_config(path: Path | None = None, preset: str | None = None) -> Config:
    """The file's settings laid over a preset. `preset` takes the place of the one that the file names."""
    written = read_toml(path) if path else {}
    named = written.pop("preset", "default")
    if not isinstance(named, str):
        raise HeelerError(f'{path}: preset must be a name, such as "thesis-rgb", not {named!r}.')
    base = Config(tracker=presets.preset((preset or named).strip().lower()))
    if path is None:
        return base
    try:
        config = Config.model_validate(_overlaid(base.model_dump(), _checked(written, Config, path, "")))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        given = "" if isinstance(fault["input"], dict) else f", but is {fault['input']!r}"
        reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
        raise HeelerError(f"{path}: {key}: {reason}{given}.") from None
    if config.dictionary is None:
        return config
    return config.model_copy(update={"dictionary": path.parent / config.dictionary.expanduser()})


def with_dictionary(config: Config, path: Path | None) -> Config:
    """What `--dictionary` does: names the file, and adds the cue that uses it if there is none."""
    if path is None:
        return config
    return config.model_copy(update={"dictionary": path, "tracker": with_dictionary_cue(config.tracker)})


def load_dictionary(path: Path | None) -> Dictionary | None:
    """The dictionary that a config or an option names."""
    if path is None:
        return None
    data = read_small_file(path, MAX_BYTES, "a dictionary")
    try:
        return Dictionary.from_bytes(data)
    except HeelerError as error:
        raise HeelerError(f"{path}: {error}") from None


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The settings class of a field that is a table, or a list of tables."""
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        if section := section_of(field.annotation):
            yield from _keys(section, f"{prefix}{name}.")


def _nearest(key: str) -> str:
    """By its last part above all, so that a key in the wrong section is found too."""

    def likeness(valid: str) -> float:
        typed, name = key.rpartition(".")[2], valid.rpartition(".")[2]
        by_name = difflib.SequenceMatcher(None, typed, name).ratio() + 0.2 * name.startswith(typed)
        return by_name + 0.5 * difflib.SequenceMatcher(None, key, valid).ratio()

    return max(["preset", *_keys(Config)], key=likeness)


def _checked(written: Any, model: type[BaseModel], path: Path, prefix: str) -> Any:
    """`written` with its choices in lower case. Raises for an unknown key."""
    if isinstance(written, list):
        return [_checked(item, model, path, prefix) for item in written]
    if not isinstance(written, dict):
        return written
    table = {}
    for key, value in written.items():
        if (field := model.model_fields.get(key)) is None:
            nearest = _nearest(prefix + key)
            hint = " It goes above the first section." if nearest == key else ""
            raise HeelerError(f"{path}: unknown key '{prefix}{key}'. Did you mean '{nearest}'?{hint}")
        if section := section_of(field.annotation):
            value = _checked(value, section, path, f"{prefix}{key}.")
        elif get_origin(field.annotation) is Literal and isinstance(value, str):
            value = value.strip().lower().replace("_", "-")
            value = next((choice for choice in get_args(field.annotation) if str(choice) == value), value)
        elif isinstance(value, bool) and field.annotation is not bool:
            raise HeelerError(f"{path}: {prefix}{key} cannot be true or false. See docs/settings.md.")
        table[key] = value
    return table


def _overlaid(base: Any, changes: Any) -> Any:
    """Tables merge. Anything else, the list of cues too, is replaced whole."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _overlaid(base.get(key), value) for key, value in changes.items()}
