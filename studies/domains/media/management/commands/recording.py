from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from models_engine.tables.times import format_time, typed_seconds
from studies.domains.media.management import recording_at
from studies.domains.media.recordings import line_up, probe_of, read_masks, source_of
from studies.management.base import OnlookerCommand, owner_named
from studies.management.file_arguments import value_named
from studies.models import Mission


class Command(OnlookerCommand):
    help = "Add a recording, or change how one lines up with a mission and what is masked. What is not given stays."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="MP4, MOV, MKV or WebM")
        parser.add_argument("--mission", metavar="TRIAL", help="the mission that it shows")
        parser.add_argument("--screen-of", metavar="CALLSIGN", help="if it is one rescuer's screen")
        parser.add_argument("--video-time", metavar="TIME", help="any moment of the recording; default: 0")
        parser.add_argument(
            "--mission-time",
            metavar="TIME",
            help="how long the mission has run by then; default: 0",
        )
        parser.add_argument(
            "--mask",
            action="append",
            metavar="L,T,W,H",
            help="a rectangle to black out, in per cent",
        )
        parser.add_argument("--no-masks", action="store_true", help="remove those that it has")
        parser.add_argument(
            "--nothing-to-hide",
            action="store_true",
            help="record that you have looked, and that it needs no mask",
        )
        parser.add_argument("--owner", metavar="USERNAME", help="default: the first superuser")

    def handle(self, *, file: Path, **options: Any) -> None:
        owner, masks = owner_named(options["owner"]), read_masks(options["mask"] or ())
        times = [typed_seconds(options[name] or "0") for name in ("video_time", "mission_time")]
        named = options["mission"] and value_named(options["mission"], "missions", owner)
        row = recording_at(file, owner)
        mission = Mission.objects.get(owner=owner, fingerprint=named) if named else row.mission
        # Its callsign and its times are of the mission that it had.
        has_same_mission = mission is not None and mission == row.mission
        callsign, offset_s = "", None
        if has_same_mission:
            callsign, offset_s = row.callsign, row.offset_s if row.is_lined_up else None
        line_up(
            row,
            mission,
            callsign if options["screen_of"] is None else options["screen_of"],
            times[0] - times[1] if options["video_time"] or options["mission_time"] else offset_s,
            masks if masks or options["no_masks"] else source_of(row).masks,
            nothing_to_hide=options["nothing_to_hide"] or row.nothing_to_hide,
        )
        probe = probe_of(row)
        standing = ""
        if mission:
            standing = (
                f"; lined up with {mission}" if row.is_lined_up else f"; of {mission}, but not lined up yet"
            )
        self.stdout.write(
            f"{row}: {format_time(probe.duration_s)}, {probe.width_px}×{probe.height_px}, {probe.fps:g} fps, "
            f"{'with' if probe.has_sound else 'no'} sound, masks: {len(row.masks)}{standing}."
        )
