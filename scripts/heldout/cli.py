"""The heldout command. Each subcommand imports what it needs, so --help answers at once."""

import argparse
import os
import sys
from pathlib import Path

from heldout import __version__
from heldout.errors import PROBLEM, UserError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="heldout", description="Develop regression prediction models, and validate them."
    )
    parser.add_argument("--version", action="version", version=f"heldout {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a commented starter config for a data file")
    init.add_argument("file")
    init.add_argument("--outcome", required=True, metavar="COLUMN")
    init.add_argument("--event", metavar="VALUE", help="the outcome's value that is the event")
    init.add_argument("--time", metavar="COLUMN", help="follow-up, for a time-to-event outcome")
    init.add_argument("--output", type=Path, help="default: the file's name, ending in .yaml")

    commands.add_parser(
        "run", help="run an analysis; takes Snakemake's flags, and --verbose for its output"
    )

    predict = commands.add_parser("predict", help="score a data file with a model file")
    predict.add_argument("model", type=Path)
    predict.add_argument("file")
    predict.add_argument("--output", type=Path, required=True, help="the CSV file to write")
    for command in (init, predict):
        command.add_argument("--sheet", help="the sheet of a workbook, or an R file's data frame")
        command.add_argument("--decimal", choices=[".", ","], help="if the file leaves it in doubt")
    return parser


def _carry_out(args: argparse.Namespace) -> str:
    from heldout.config.spec import Source

    source = Source(args.file, args.sheet, args.decimal)
    if not Path(args.file).is_file():
        raise UserError(f"there is no file '{args.file}'.")
    if args.command == "init":
        from heldout.commands.init import write_starter

        return write_starter(source, args.outcome, args.event, args.time, args.output)
    from heldout.commands.predict import score_file

    return score_file(args.model, source, args.output)


def _run(flags: list[str]) -> int:
    from heldout.commands.run import SNAKEMAKE, check_flags, run_workflow

    check_flags(flags)
    if "--verbose" in flags:
        flags.remove("--verbose")
        os.execv(sys.executable, [*SNAKEMAKE, *flags])
    finished = run_workflow(flags, sys.stderr)
    if finished.message:
        print(finished.message, file=sys.stderr)
    return finished.status


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments[:1] == ["run"]:
            return _run(arguments[1:])
        print(_carry_out(_parser().parse_args(arguments)))
    except (UserError, OSError) as error:
        print(f"{PROBLEM}{error}", file=sys.stderr)
        return 1
    return 0
