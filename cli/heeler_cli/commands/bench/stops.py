import statistics

import click


@click.command()
@click.option("--tries", type=click.IntRange(min=1), default=5, help="For each cause.")
def stops(tries: int) -> None:
    """Time each cause of a stop, with the real `heeler follow` driving a simulated Pioneer.

    Times are seconds from the cause until the base is told to stand. The promise is 0.5 s. Allow a minute
    for each try.

    Example: heeler bench stops --tries 3
    """
    from heeler_lab.benchmarks.stops import stop_delays_s

    click.echo(f"{'Cause':<18}Median  Worst")
    for cause, delays_s in stop_delays_s(tries):
        click.echo(f"{cause:<18}{statistics.median(delays_s):6.2f}{max(delays_s):7.2f}")
