import typer


def command() -> None:
    """Print an example table of treatments and rates, to copy and edit for --rates."""
    from crackline.grade.rates import EXAMPLE_FILE

    typer.echo(EXAMPLE_FILE.read_bytes(), nl=False)
