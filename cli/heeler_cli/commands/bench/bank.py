"""`heeler bench bank`."""

from pathlib import Path

import click

from heeler_cli import options


@click.command("bank")
@click.option(
    "--detections", type=click.IntRange(1, 200_000), default=100_000, help="How many to learn from."
)
@options.config
@options.preset
def command(detections: int, config: Path | None, preset: str | None) -> None:
    """Measure one person's bank after many synthetic detections, beside the thesis's unbounded list.

    Example: heeler bench bank --detections 10000
    """
    from heeler_lab.benchmarks.bank import measure
    from heeler_robot.config import load_config

    found = measure(load_config(config, preset).tracker, detections)
    click.echo(f"After {detections:,} detections; times are CPU time on one thread.")
    click.echo(f"{'':16}{'Entries':>9}{'Size, MB':>10}{'Look-up, ms':>13}")
    for name, entries, size_bytes, look_up_ms in (
        ("Heeler's bank", found.entries, found.stored_bytes, found.look_up_ms),
        ("Unbounded list", detections, found.list_bytes, found.list_look_up_ms),
    ):
        click.echo(f"{name:16}{entries:9,}{size_bytes / 1e6:10.2f}{look_up_ms:13.3f}")
    click.echo(f"The list's look-up takes {found.list_look_up_ms / found.look_up_ms:.1f} times the bank's.")
    click.echo(f"The scene histogram that either needs takes {found.histogram_ms:.3f} ms at 640x480.")
    click.echo(f"Storing a detection takes {found.learn_ms:.2f} ms.")
    click.echo(f"A robot fetches at most {found.wire_bytes / 1000:.0f} kB to get the whole bank.")
