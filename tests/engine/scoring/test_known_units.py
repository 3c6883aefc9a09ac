"""Numbers that have a right answer are scored as numbers. The answers here are invented."""

import pytest

from models_engine.scoring import Dataset, read_predictions, read_responses, score


@pytest.mark.parametrize("has_truth", [True, False])
def test_a_score_is_not_taken_for_a_rating_because_a_model_is_far_off(has_truth):
    truth = 700 if has_truth else ""
    responses = "participant,item,question,format,answer,truth\n" + "".join(
        f"p{person},i{item},final_score,number,{400 + 30 * item + 7 * person},{truth}\n"
        for person in range(8)
        for item in range(6)
    )
    predictions = "model,item,answer\n" + "".join(
        f"far,i{item},{item}\nnear,i{item},{425 + 30 * item}\n" for item in range(6)
    )
    dataset = Dataset.from_frames(
        read_responses(responses.encode(), "r.csv"), read_predictions(predictions.encode(), "p.csv")
    )
    report = score(dataset, resamples=200)
    assert ("format to rating" in " ".join(report.findings())) != has_truth
    assert report.groups[0].verdict.model_dump() == {"closest": "near", "clear": has_truth}
