"""python -m colfs: streams Parquet and Lance into and out of a dataset."""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import pyarrow as pa

import colfs
from colfs import _parquet
from colfs._errors import invalid
from colfs._write import Mode

SUFFIXES = {".parquet": "parquet", ".parq": "parquet", ".pq": "parquet", ".lance": "lance"}


def _say(message: object, *_: object) -> None:
    print(f"colfs: {message}", file=sys.stderr)


def _lance() -> Any:
    try:
        import lance
    except ImportError:
        raise invalid("Lance needs the pylance package; install it first") from None
    return lance


def _named_format(arguments: argparse.Namespace) -> str | None:
    return arguments.format or SUFFIXES.get(arguments.file.suffix.lower())


def _import(arguments: argparse.Namespace) -> None:
    file = arguments.file
    if not file.exists():
        raise invalid(f"{file} does not exist; the dataset comes first, then the file")
    mode: Mode = "append" if arguments.append else "overwrite"
    by_content = "lance" if (file / "_versions").is_dir() else "parquet"
    if (_named_format(arguments) or by_content) == "lance":
        source = _lance().dataset(file.absolute())
        _refuse_lance_blobs(source.schema)
        colfs.write(source.scanner(scan_in_order=True).to_reader(), arguments.dataset, mode)
    else:
        colfs.import_files([file], arguments.dataset, mode)


def _refuse_lance_blobs(schema: pa.Schema) -> None:
    for field in schema:
        if b"lance-encoding:blob" in (field.metadata or {}):
            raise invalid(f"column {field.name} is a Lance blob, whose bytes a scan does not give")


def _refuse_zone_offsets(schema: pa.Schema) -> None:
    """Lance panics on these."""
    for field in schema:
        if pa.types.is_timestamp(field.type) and ":" in (field.type.tz or ""):
            raise invalid(f"column {field.name}: Lance cannot hold the time zone {field.type.tz}")


def _export(arguments: argparse.Namespace) -> None:
    format = _named_format(arguments)
    if not format:
        raise invalid(f"{arguments.file} ends in neither .parquet nor .lance; give --format")
    dataset = colfs.open(arguments.dataset, arguments.version)
    columns = arguments.columns.split(",") if arguments.columns else None
    batches = dataset.to_batches(columns, arguments.where)
    if format == "lance":
        _refuse_zone_offsets(batches.schema)
        mode = "overwrite" if arguments.file.exists() else "create"
        _lance().write_dataset(batches, arguments.file.absolute(), mode=mode)
    else:
        _parquet.write(batches, arguments.file)
    for name in [] if columns else dataset.blob_columns:
        _say(f"the blob column {name} is left out unless --columns names it")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m colfs", description="Stream Parquet and Lance into and out of a dataset."
    )
    parser.add_argument("--version", action="version", version=f"colfs {colfs.__version__}")
    commands = parser.add_subparsers(required=True, metavar="import|export")
    into = commands.add_parser("import", help="replace a dataset's rows, as a new version")
    out = commands.add_parser("export", help="write a dataset's rows")
    for command, run in (into, _import), (out, _export):
        command.set_defaults(run=run)
        command.add_argument("dataset", metavar="DATASET", help="STORE/NAME or MNT/NAME")
        command.add_argument("file", metavar="FILE", type=Path, help="Parquet or Lance")
        command.add_argument("--format", choices=["parquet", "lance"], help="else by FILE")
    into.add_argument("--append", action="store_true", help="add to the rows instead")
    out.add_argument("--columns", metavar="A,B", help="these columns, in this order")
    out.add_argument("--where", metavar="PRED", action="append", help="the rows that match")
    out.add_argument("--version", metavar="N", type=int, help="else the newest")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    warnings.showwarning = _say  # type: ignore[assignment]
    try:
        arguments.run(arguments)
    except colfs.Error as error:
        _say(error)
        return 1
    except (OSError, ValueError, pa.ArrowException) as error:
        _say(f"{arguments.file}: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
