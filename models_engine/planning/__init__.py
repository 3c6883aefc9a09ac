"""Power: how many participants and trials it takes to tell two models apart."""
