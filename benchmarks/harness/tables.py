"""Printing Markdown tables, a row at a time."""


def print_header(*names: str) -> None:
    """The first column names the row, and the others hold figures."""
    print()
    print_row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
