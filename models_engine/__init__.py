"""The science: stimuli, observers and scoring. Needs no Django, so it works from a notebook."""
