"""Where the parts of a person are, given a face or a body."""

from heeler.types.box import Box


def head_on(body: Box) -> Box:
    """A typical face box for a body that may be cut off below, or boxed down to the shoulders only."""
    side = max(0.105 * body.h, 0.28 * body.w)
    return Box.around(body.centre[0], body.y + 0.75 * side, side, side)


def body_under(head: Box) -> Box:
    """A typical standing body for a face box."""
    side = head.side
    return Box(head.centre[0] - 1.6 * side, head.centre[1] - 0.75 * side, 3.2 * side, 9.5 * side)


def chest_under(head: Box) -> Box:
    """What is clothes, and not background, from any side."""
    x, y = head.centre
    return Box.around(x, y + 2.1 * head.side, 1.4 * head.side, 2 * head.side)


def head_misfit(head: Box, body: Box) -> float:
    """Under 1 if `head` can be this body's. A head is near the top, but the arms may be higher."""
    (x, y), side, typical = head.centre, head.side, head_on(body).side
    across = abs(x - body.centre[0]) / (0.5 * body.w)
    down = (y - body.y - 0.7 * side) / side
    size = side / typical
    return max(across, down / 1.6, -down / 0.9, (size - 1) / 2, (1 / size - 1) / 1.6)


def shifted(box: Box, dx: float, dy: float) -> Box:
    return Box(box.x + dx, box.y + dy, box.w, box.h)
