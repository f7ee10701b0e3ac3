"""`--size`, with which `tune` and `reproduce` trade time for steadier results."""

import math

import click


def _a_number(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if math.isnan(value):
        raise click.BadParameter("expected a number")
    return value


size = click.option(
    "--size",
    type=click.FloatRange(0.01, 100),
    default=1.0,
    callback=_a_number,
    help="Work, as a multiple of the default. More is slower and steadier.",
)
