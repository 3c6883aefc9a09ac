from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.video.times import spell_time, typed_seconds
from studies.management.accounts import owner_named
from studies.management.base import OnlookerCommand
from studies.management.picking import recording_at, value_named
from studies.modelling.recordings import line_up, probe_of, read_masks
from studies.models import Mission


class Command(OnlookerCommand):
    help = "Add a recording, or set anew how one that is there lines up with a mission and what is masked."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="MP4, MOV, MKV or WebM")
        parser.add_argument("--mission", metavar="TRIAL", help="the mission that it shows")
        parser.add_argument(
            "--screen-of", default="", metavar="CALLSIGN", help="if it is one rescuer's screen"
        )
        parser.add_argument(
            "--video-time", default="0", metavar="TIME", help="any moment of the recording; default: 0"
        )
        parser.add_argument(
            "--mission-time",
            default="0",
            metavar="TIME",
            help="how long the mission has run by then; default: 0",
        )
        parser.add_argument(
            "--mask",
            action="append",
            default=[],
            metavar="L,T,W,H",
            help="a rectangle to black out, in per cent",
        )
        parser.add_argument("--owner", metavar="USERNAME", help="default: the first superuser")

    def handle(self, *, file: Path, **options: Any) -> None:
        owner, masks, mission = owner_named(options["owner"]), read_masks(options["mask"]), None
        offset_s = typed_seconds(options["video_time"]) - typed_seconds(options["mission_time"])
        if options["mission"]:
            mission = Mission.objects.get(
                owner=owner, fingerprint=value_named(options["mission"], "missions", owner)
            )
        row = recording_at(file, owner)
        line_up(row, mission, options["screen_of"], offset_s, masks)
        probe = probe_of(row)
        self.stdout.write(
            f"{row}: {spell_time(probe.duration_s)}, {probe.width_px}×{probe.height_px}, {probe.fps:g} fps, "
            f"{'with' if probe.has_sound else 'no'} sound{f'; lined up with {mission}' if mission else ''}."
        )
