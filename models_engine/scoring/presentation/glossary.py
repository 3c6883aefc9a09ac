"""Each measure's name, and a short note on how to read it."""

LABELS = {
    "log_loss": "Log loss",
    "agreement": "Agreement",
    "agreement_less_ceiling": "Agreement less lower ceiling",
    "ceiling_lower": "Lower ceiling",
    "ceiling_upper": "Upper ceiling",
    "js_divergence": "Divergence",
    "error_consistency": "Error consistency",
    "accuracy": "Accuracy",
    "expected_accuracy": "Expected accuracy",
    "accuracy_less_people": "Accuracy less people's",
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
    "log_loss": "How surprised the model is by people's answers, in nats. Lower is closer, and models are ranked "
    "by it. A model that names one answer, with no probabilities, pays heavily for every miss.",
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
    "An accurate model need not be like people.",
    "expected_accuracy": "The probability that the model gave to the truth: its accuracy if it drew its answers.",
    "accuracy_less_people": "The paired difference, response by response. A model is called as accurate as people "
    "only if the whole 90% interval lies within the margin.",
    "majority_accuracy": "How often the commonest answer to an item was the truth.",
    "top_decile_accuracy": "The accuracy that the best tenth of participants reach. Some score high by luck, so it "
    "stands beside what equally able people would reach.",
    "alpha": "Agreement among people beyond chance: 0 is none and 1 complete.",
    "rmse_to_people": "Root mean squared distance from each person's answer. Lower is closer, and models are "
    "ranked by it. The people's row predicts each person by the mean of the others.",
    "rmse": "Root mean squared error against the truth; for people, the mean of each person's own.",
    "top_decile_rmse": "The error that the best tenth of participants stay under, beside what equally able people "
    "would reach by luck.",
}
