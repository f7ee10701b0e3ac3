"""What the text given as `--camera` stands for."""

import re


def is_device(source: str) -> bool:
    return source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/"))


def is_address(source: str) -> bool:
    return "://" in source


def is_live(source: str) -> bool:
    """Whether `source` names a camera or an address, and not something on disk."""
    return is_device(source) or is_address(source)


def public_name(source: str) -> str:
    """`source` without its passwords, for logs, recordings and pages."""
    if not is_address(source):
        return f"camera {source}" if source.isdecimal() else source
    scheme, _, rest = source.partition("://")
    login, _, place = rest.rpartition("@")
    if re.search(r"[?=;]", login):  # The @ may be part of a query's password.
        return f"{scheme}://***"
    return f"{scheme}://{'***@' if login else ''}" + re.sub(r"([?=;]).*", r"\1***", place, flags=re.DOTALL)
