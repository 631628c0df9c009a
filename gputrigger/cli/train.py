"""`gputrigger train`."""

import typer

app = typer.Typer(no_args_is_help=True, help="Train a model that the kernels run.", rich_markup_mode=None)
