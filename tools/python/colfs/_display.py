"""How a dataset shows itself, at a prompt and in a notebook."""

import html
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from colfs._dataset import Dataset

COLUMNS_MAX = 40
CELL_WIDTH = 48
ROWS = 5


def _short(value: object) -> str:
    text = "null" if value is None else str(value)[: CELL_WIDTH + 1]
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 1] + "…"


def _columns(dataset: "Dataset") -> dict[str, str]:
    types = {field.name: str(field.type) for field in dataset.schema}
    return types | dict.fromkeys(dataset.blob_columns, "files")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def as_line(dataset: "Dataset") -> str:
    opened = f"colfs.open({dataset.path!r}, version={dataset.version})"
    return f"a view of {opened}" if dataset._stages or dataset._columns is not None else opened


def _size(dataset: "Dataset", columns: int) -> str:
    return f"{_count(dataset.count_rows(), 'row')}, {_count(columns, 'column')}"


def as_text(dataset: "Dataset") -> str:
    """The call that opens it, and its columns as comments, so that the whole is still code."""
    columns = _columns(dataset)
    shown = [(_short(name), _short(type)) for name, type in columns.items()][:COLUMNS_MAX]
    width = max((len(name) for name, _ in shown), default=0)
    lines = [f"#   {name:{width}}  {type}" for name, type in shown]
    more = ["#   …"] * (len(columns) > len(shown))
    return "\n".join([as_line(dataset), f"# {_size(dataset, len(columns))}", *lines, *more])


def as_html(dataset: "Dataset") -> str:
    columns = _columns(dataset)
    names = list(columns)[:COLUMNS_MAX]
    rows = dataset.head(ROWS, [name for name in names if columns[name] != "files"]).to_pylist()

    def line(tag: str, cells: list[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(_short(c))}</{tag}>" for c in cells) + "</tr>"

    heading = line("th", list(names)) + line("td", [columns[name] for name in names])
    body = "".join(line("td", [row.get(name, "…") for name in names]) for row in rows)
    title = html.escape(f"{as_line(dataset)}: {_size(dataset, len(columns))}")
    return f"<p>{title}</p><table><thead>{heading}</thead><tbody>{body}</tbody></table>"
