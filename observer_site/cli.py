"""The `onlooker` command."""

import io
import sys
from importlib.metadata import version

from django.core.management import execute_from_command_line

USAGE = """usage: onlooker COMMAND [options]

  demo             Add demo studies and a login, then serve
  serve            Run the web server, the workers and the sweeper
  worker           Run one more worker
  study new        Create a study from a preset
  study publish    Freeze a version of a study and open it
  study text       Write a study's text as a table, for a translator
  study translate  Set its language, and take that table back
  study export     Write a study's design and media as an archive
  study import     Create a study from an archive
  simulate         Send simulated participants through a study
  score            Report how far the models agree with people
  plan             Find how many participants tell two models apart, or show an effect
  fit              Estimate the models' parameters from a study's answers
  export           Print one of a study's tables as CSV, all as a zip, or a data set to publish
  recompute        Score a published data set again, and check its figures
  library          List the published experiments that can be scored or run again
  bench            Score models against the people of those experiments
  compare          Report on responses and predictions from files
  replicate        Rerun an experiment of Nguyen & Gonzalez (2021)
  mission          Inspect or simulate a rescue mission, or draw its timeline of beliefs
  recording        Add a screen recording, and line it up with its mission
  train            Train a network: utterances, beliefs or tomnet
  classify         Find marker talk or map talk in a table of utterances
  backup, restore  Save or bring back the database and all files
  createsuperuser  Add a login

`onlooker COMMAND --help` lists a command's options, and `onlooker help` adds Django's commands."""


def main() -> None:
    # On Windows, output that goes to a file or a pipe is otherwise in a code page that lacks most letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
    elif sys.argv[1:] == ["--version"]:
        print(version("onlooker"))
    else:
        execute_from_command_line(["onlooker", *sys.argv[1:]])
