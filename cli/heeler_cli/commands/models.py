"""`heeler models`."""

from pathlib import Path

import click

from heeler.errors import HeelerError
from heeler_cli import options


@click.command()
@options.server_data
@click.option("--fetch/--no-fetch", default=True, help="Download what is missing or damaged.")
def command(data: Path, fetch: bool) -> None:
    """List, fetch and verify the networks' weights.

    They are looked for in the folder that HEELER_MODELS names, then in the data folder, where downloads go.
    HEELER_MODELS_URL names a mirror to download from.

    Example: heeler models --no-fetch
    """
    from tqdm import tqdm

    from heeler_server.vision import weights

    cache = data / "models"
    faults = weights.missing(weights.MANIFEST, cache)
    if faults and fetch:
        total = sum(each.size_bytes for each in faults)
        with tqdm(desc="Fetching", total=total, unit="B", unit_scale=True) as bar:
            faults = weights.download(faults, cache, bar.update)
    for each in weights.MANIFEST:
        click.echo(f"{each.file}: {each.purpose}; {each.size_bytes / 1e6:.1f} MB; {each.licence}")
        click.echo(f"  source:   {each.shown_url}")
        if each in faults:
            click.echo(f"  MISSING:  {faults[each]}")
        else:
            click.echo(f"  verified: {weights.locate(each, cache)}")
    if faults:
        hint = "" if fetch else " `heeler models` fetches them."
        raise HeelerError(f"{len(faults)} of {len(weights.MANIFEST)} files are missing.{hint}")
