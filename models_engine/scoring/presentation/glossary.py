"""Each measure's name, and a short note on how to read it."""

LABELS = {
    "calibrated_log_loss": "Calibrated log loss",
    "share_of_ceiling": "Share of the way to the ceiling",
    "correlation": "Correlation",
    "correlation_ceiling": "Ceiling",
    "rank_correlation": "Spearman's rho",
    "rescaled_rmse": "RMSE after rescaling",
    "rmse_to_means": "RMSE to people's means",
    "accuracy_correlation": "Correlation of accuracy",
    "exact_accuracy": "Exactly right",
    "mean": "Mean",
    "interval_alpha": "Krippendorff's alpha, interval",
    "log_loss": "Log loss",
    "agreement": "Agreement",
    "agreement_less_ceiling": "Agreement less lower ceiling",
    "ceiling_lower": "Lower ceiling",
    "ceiling_upper": "Upper ceiling",
    "js_divergence": "Divergence",
    "error_consistency": "Error consistency",
    "accuracy": "Accuracy",
    "expected_accuracy": "Expected accuracy",
    "accuracy_less_people": "Calibrated accuracy less people's",
    "accuracy_less_majority": "Accuracy less the majority's",
    "majority_accuracy": "Majority vote",
    "top_decile_accuracy": "90th percentile",
    "top_decile_by_luck": "90th percentile by luck",
    "alpha": "Krippendorff's alpha",
    "rmse": "RMSE",
    "rmse_to_people": "RMSE to people",
    "top_decile_rmse": "Best decile's RMSE",
    "top_decile_rmse_by_luck": "Best decile by luck",
}

NOTES = {
    "calibrated_log_loss": "How surprised the model is by people's answers, in nats, once it has a temperature "
    "and a lapse rate that were fitted to other items. Lower is closer, and choices are ranked by it. A "
    "temperature above 1 sharpens its probabilities; the lapse is the share of answers put down to guessing.",
    "log_loss": "The same for its probabilities as they are, with a lapse of 1%. When people slip, this rewards "
    "vagueness, and a model that names one answer pays heavily for every miss.",
    "share_of_ceiling": "How much of the way from the line to beat, which is the options' base rates, to people's "
    "own log loss the calibrated model covers. A model that is right covers about all of it.",
    "correlation": "Pearson's r between people's mean answers and the model's predictions, which may be on any "
    "scale. Ratings and weights are ranked by it.",
    "correlation_ceiling": "The correlation that a perfect model would reach, given the noise in people's means. "
    "It comes from how well two halves of the people agree.",
    "rank_correlation": "The correlation of their ranks. It is higher than r where the relation is curved.",
    "rescaled_rmse": "How far the model is from people's means, in their unit, after a straight line that was "
    "fitted to other items.",
    "rmse_to_means": "How far the model is from people's means, in their unit and with no rescaling. It is given "
    "only for a model that predicts on people's scale.",
    "accuracy_correlation": "Pearson's r, over items, between people's accuracy and the model's. It is high for a "
    "model that finds the same items hard.",
    "exact_accuracy": "How often a rating was the very point of the scale that is the truth.",
    "interval_alpha": "Agreement among people beyond chance, allowing for how far apart their ratings are.",
    "agreement": "How often a person gave the model's likeliest answer. Tied answers share the credit.",
    "ceiling_lower": "How often a person gave the commonest answer of the other people. A model that gets here "
    "predicts a person as well as the rest of the sample does.",
    "ceiling_upper": "The same, with the person's own vote included. No single answer per item can do better; "
    "only a model that follows each person's own history could.",
    "js_divergence": "Jensen–Shannon divergence between the model's probabilities and people's shares of the vote, "
    "from 0 to 1 bit. The people's row shows how much sampling alone gives with this many raters.",
    "error_consistency": "Whether two observers fail on the same items, beyond what their accuracies imply: "
    "0 is unrelated and 1 identical. Read a model's against that between people.",
    "accuracy": "How often the answer was the truth; for a model, its likeliest answer. "
    "On a rating it is 1 less the distance from the truth, as a share of the scale. "
    "An accurate model need not be like people.",
    "expected_accuracy": "The probability that the model gave to the truth: its accuracy if it drew its answers.",
    "accuracy_less_people": "The probability that the calibrated model gives to the truth, less how often people "
    "were right. A model is called as accurate as people only if the whole 90% interval lies within the margin.",
    "accuracy_less_majority": "How often the model's likeliest answer was the truth, less the same for people's "
    "commonest answer.",
    "majority_accuracy": "How often the commonest answer to an item was the truth.",
    "top_decile_accuracy": "The accuracy that the best tenth of participants reach. Some score high by luck, so it "
    "stands beside what equally able people would reach.",
    "alpha": "Agreement among people beyond chance: 0 is none and 1 complete.",
    "rmse_to_people": "Root mean squared distance from each person's answer. Lower is closer, and numbers are "
    "ranked by it. The people's row predicts each person by the mean of the others.",
    "rmse": "Root mean squared error against the truth; for people, the mean of each person's own.",
    "top_decile_rmse": "The error that the best tenth of participants stay under, beside what equally able people "
    "would reach by luck.",
}


def in_a_sentence(key: str) -> str:
    first, _, rest = LABELS[key].partition(" ")
    return f"{first if first.isupper() else first.lower()} {rest}".strip()
