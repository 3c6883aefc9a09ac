from models_engine.usar.utterances.examples import share_heard, write_heard


def test_sentences_are_known_again_in_any_case_and_small_talk_does_not_count(tmp_path):
    write_heard(tmp_path, ["For me two means a regular victim", "okay"])
    shown = ["for me, two means a regular victim!", "there is rubble in the east hall", "okay"]
    assert share_heard(tmp_path, shown) == 0.5
