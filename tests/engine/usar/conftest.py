import pytest

from models_engine.usar import LabelledMission, SimulationOptions, Upload, read_mission, simulate_mission

WORDS = "i marked the room marker one two means victim go left right here there is a okay"


@pytest.fixture(scope="session")
def simulated_files():
    return simulate_mission(SimulationOptions(seed=1, duration_s=420, rate_hz=2, never_notice=0))


@pytest.fixture(scope="session")
def simulated(simulated_files):
    return read_mission(
        [Upload(data, name) for name, data in simulated_files.items() if "utterances" not in name]
    )


@pytest.fixture(scope="session")
def short_missions():
    from models_engine.usar.simulator.files import simulated_reading

    readings = (
        simulated_reading(SimulationOptions(seed=seed, duration_s=90, rate_hz=2)) for seed in range(4)
    )
    return [LabelledMission(reading.mission, reading.beliefs) for reading in readings]


@pytest.fixture(scope="session")
def saturn(outside_data):
    names = ("Saturn_1.6_3D_sm_v1.1.json", "Saturn_1.6_3D_bm_v1.1.json", "MapBlocks_SaturnA_1.5_xyz.csv")
    return [Upload.at(outside_data / "asist/map" / name) for name in names]


@pytest.fixture(scope="session")
def toy_encoder(tmp_path_factory):
    return write_toy_encoder(tmp_path_factory.mktemp("encoder"))


def write_toy_encoder(folder):
    """An untrained BERT of a few thousand weights, so that the quick tests download nothing."""
    transformers = pytest.importorskip("transformers")
    from models_engine.networks.device import seeded

    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split()]
    transformers.BertTokenizer(vocab={word: place for place, word in enumerate(vocabulary)}).save_pretrained(
        folder
    )
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
    )
    with seeded(0):
        transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def one_thread():
    """Two threads on a busy machine are many times slower than one."""
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
