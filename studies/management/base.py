"""What every command shares: one-line errors, progress on standard error, and a ready database."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock
from rich import progress as bars
from rich.console import Console

from models_engine.errors import InputError
from studies.jobs import Progress
from studies.models import Study


class _Parser(CommandParser):
    def error(self, message: str) -> NoReturn:
        raise CommandError(message, returncode=2)


class OnlookerCommand(BaseCommand):
    needs_database = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *(
            "--version",
            "--verbosity",
            "--settings",
            "--pythonpath",
            "--traceback",
            "--no-color",
            "--force-color",
        )
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.__class__ = _Parser
        return parser

    def add_actions(self, parser: CommandParser, name: str) -> Any:
        return parser.add_subparsers(dest=name, required=True, parser_class=_Parser)

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except CommandError as error:
            _fail(str(error), error.returncode)
        except InputError as error:
            _fail(str(error))
        except OperationalError as error:
            _fail(f"The database cannot be used: {error}")
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. This keeps the exit's own flush quiet.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except KeyboardInterrupt:
            sys.exit(130)

    def execute(self, *args: Any, **options: Any) -> Any:
        if self.needs_database:
            prepare_database()
        return super().execute(*args, **options)

    @property
    def console(self) -> Console:
        """Results. Users' text is printed as it is, and a pipe gets tables that are not squeezed."""
        width = None if self.stdout.isatty() else 140
        return Console(file=self.stdout._out, markup=False, highlight=False, emoji=False, width=width)

    def note(self, message: str) -> None:
        self.stderr.write(message, style_func=str)


def prepare_database() -> None:
    with FileLock(settings.ONLOOKER_HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)


def study_named(slug: str) -> Study:
    study = Study.objects.filter(slug=slug).first()
    if study is None:
        known = ", ".join(Study.objects.values_list("slug", flat=True)[:10]) or "none yet"
        raise InputError(f"There is no study named {slug}. Studies: {known}.")
    return study


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    if not console.is_terminal:
        print(f"{title}…", file=sys.stderr)
    columns = (
        bars.TextColumn(title, markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def _fail(message: str, status: int = 1) -> NoReturn:
    print(f"Error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(status)
