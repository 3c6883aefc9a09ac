"""Requests at once against one at a time, and a small real model on a study with people's answers.

python -m benchmarks.language_model
python -m benchmarks.language_model FOLDER --model HuggingFaceTB/SmolLM2-135M-Instruct    # needs llama-server
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from models_engine.llm.asking import ask
from models_engine.llm.client import Server
from models_engine.llm.interview import Wording
from models_engine.llm.parameters import LanguageParameters
from models_engine.progress import unwatched
from tests.language_servers import SMALL_MODEL, MemoryLedger, llama_server, standing_in
from tests.site import Site

REQUESTS = 64


def concurrency() -> None:
    wordings = [Wording(("Which?",), LanguageParameters(model="m"), seed, 1) for seed in range(REQUESTS)]
    seconds = {}
    with standing_in() as stand_in:
        stand_in.delay_s = 0.2
        for at_once in (1, 8):
            began = time.perf_counter()
            by_digest = {wording.digest: wording for wording in wordings}
            ask(by_digest, Server(stand_in.url, "", at_once), MemoryLedger(), unwatched)
            seconds[at_once] = time.perf_counter() - began
    print(
        f"{REQUESTS} requests of 200 ms: {seconds[1]:.1f} s one at a time, and {seconds[8]:.1f} s eight at once"
    )
    print(f"{seconds[1] / seconds[8]:.1f} times as fast")


def against_people(folder: Path, model: str) -> None:
    with tempfile.TemporaryDirectory() as home, llama_server(home, model) as url:
        site = Site(home, ONLOOKER_LLM_URL=url, ONLOOKER_LLM_CONCURRENCY="1")
        site.run("study", "new", "s", "--preset", "folder", "--files", folder.resolve())
        site.run("study", "publish", "s")
        print(
            site.run(
                "study", "add-model", "s", "language-model", "--set", f"model={model}", "--requests", "20000"
            )
        )
        report = json.loads(site.run("score", "s", "--imported", "--json"))
    print(report["provenance"]["runs"]["language-model"]["note"])
    for group in report["groups"]:
        print(
            group["question"],
            group["models"]["language-model"]["correlation"],
            group["humans"]["correlation_ceiling"],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--model", default=SMALL_MODEL)
    arguments = parser.parse_args()
    if arguments.folder:
        against_people(arguments.folder, arguments.model)
    else:
        concurrency()
