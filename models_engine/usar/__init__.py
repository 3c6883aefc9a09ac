"""Search and rescue: missions, the simulator, and the models of Li et al. (2021). Imports no torch."""

from models_engine.networks import NEURAL_MISSING, neural_installed
from models_engine.networks.model_cards import Card, read_card
from models_engine.tables.upload import Upload
from models_engine.text_table import TextTable
from models_engine.usar.beliefs.belief_models import load_belief_model
from models_engine.usar.beliefs.examples import LabelledMission
from models_engine.usar.beliefs.options import BeliefOptions
from models_engine.usar.beliefs.training import train_beliefs
from models_engine.usar.mission import Belief, Mission, load_mission, mission_bytes
from models_engine.usar.mission_evidence import evidence
from models_engine.usar.reading.mission_tables import read_beliefs
from models_engine.usar.reading.missions import read_mission, read_missions
from models_engine.usar.reading.result import MissionSummary, Reading, summarize
from models_engine.usar.simulator.files import simulate_mission
from models_engine.usar.simulator.options import SimulationOptions
from models_engine.usar.timeline import Timeline, infer_timeline
from models_engine.usar.utterances.classifiers import load_classifier
from models_engine.usar.utterances.examples import summarize_labels
from models_engine.usar.utterances.keywords import TalkClassifier
from models_engine.usar.utterances.options import PAPER_ENCODER, SMALL_ENCODER, TINY_ENCODER, UtteranceOptions
from models_engine.usar.utterances.training import train_utterances

__all__ = [
    "NEURAL_MISSING",
    "PAPER_ENCODER",
    "SMALL_ENCODER",
    "TINY_ENCODER",
    "Belief",
    "BeliefOptions",
    "Card",
    "LabelledMission",
    "Mission",
    "MissionSummary",
    "Reading",
    "SimulationOptions",
    "TalkClassifier",
    "TextTable",
    "Timeline",
    "Upload",
    "UtteranceOptions",
    "evidence",
    "infer_timeline",
    "load_belief_model",
    "load_classifier",
    "load_mission",
    "mission_bytes",
    "neural_installed",
    "read_beliefs",
    "read_card",
    "read_mission",
    "read_missions",
    "simulate_mission",
    "summarize",
    "summarize_labels",
    "train_beliefs",
    "train_utterances",
]
