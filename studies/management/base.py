"""What the commands share: one-line errors, progress bars, a ready database, common flags and a default owner."""

import os
import secrets
import sys
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar, get_args, get_origin

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock
from pydantic.fields import FieldInfo

from models_engine.errors import InputError
from models_engine.questions import Value
from studies.design.problems import RefusedError
from studies.disk import DISK_FULL, is_disk_full
from studies.jobs import Progress
from studies.models import Study, User

if TYPE_CHECKING:
    from rich.console import Console


class _Parser(CommandParser):
    def error(self, message: str) -> NoReturn:
        raise CommandError(message, returncode=2)


class OnlookerCommand(BaseCommand):
    needs_database = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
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
        except RefusedError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(1)
        except InputError as error:
            _fail(str(error))
        except OperationalError as error:
            _fail(DISK_FULL if is_disk_full(error) else f"The database cannot be used: {error}")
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
    def console(self) -> "Console":
        """The console for results. It prints users' text as it is, and does not squeeze tables in a pipe."""
        from rich.console import Console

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
    from rich import progress as bars
    from rich.console import Console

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


Options = TypeVar("Options", bound=Value)


def add_options(parser: CommandParser, options: type[Value]) -> None:
    """Add a flag for each pydantic field of the options."""
    for name, field in options.model_fields.items():
        parser.add_argument(f"--{name.replace('_', '-')}", default=SUPPRESS, **_flag(field))


def read_options(options: type[Options], given: dict[str, Any]) -> Options:
    return options.read({name: given[name] for name in options.model_fields if name in given})


def _flag(field: FieldInfo) -> dict[str, Any]:
    default = "" if field.default in (None, "") else f" Default: {field.default}."
    described = {"help": f"{field.description or field.title}{default}".replace("%", "%%")}
    if field.annotation is bool:
        return described | {"action": BooleanOptionalAction}
    if get_origin(field.annotation) is Literal:
        choices = get_args(field.annotation)
        return described | {"choices": choices, "type": type(choices[0])}
    return described | {"metavar": "NAME" if field.annotation is str else "N"}


def add_repeated(parser: ArgumentParser, flag: str, metavar: str, help_text: str) -> None:
    """Add a flag that may be given several times, and whose values make a list."""
    parser.add_argument(flag, action="append", default=[], metavar=metavar, help=help_text)


def add_pool(parser: CommandParser) -> None:
    parser.add_argument(
        "--simulated", action="store_true", help="use the simulated visits, not the real ones"
    )
    parser.add_argument("--imported", action="store_true", help="use the imported answers, not the real ones")


DEFAULT_USERNAME = "researcher"


def owner_named(username: str | None) -> User:
    """Return the user, or by default the first superuser. If there is none, one is made, with no password."""
    if username is None:
        return User.objects.filter(is_superuser=True).order_by("pk").first() or _default_account()
    owner = User.objects.filter(username=username).first()
    if owner is None:
        raise InputError(f"There is no user named {username}.")
    return owner


def demo_login() -> tuple[User, str | None]:
    """Return the demo's account, and its generated password unless someone has since set their own."""
    user = _default_account()
    path = settings.ONLOOKER_HOME / "demo-password"
    if not user.has_usable_password():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(12))
        user.set_password(path.read_text())
        user.save(update_fields=["password"])
    return user, path.read_text() if path.exists() and user.check_password(path.read_text()) else None


def anyone_can_log_in() -> bool:
    return any(user.has_usable_password() for user in User.objects.filter(is_staff=True, is_active=True))


def _default_account() -> User:
    existing = User.objects.filter(username=DEFAULT_USERNAME).first()
    return existing or User.objects.create_superuser(DEFAULT_USERNAME)
