"""The chance that a study's report will name the right one of two models, found by simulating the study."""
