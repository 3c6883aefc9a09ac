"""oTree's side of participants_speed.py: the same 26 trials, as pages and as messages on one page."""

from os import environ

SESSION_CONFIGS = [
    {"name": app, "app_sequence": [app], "num_demo_participants": 1} for app in ("pages", "live")
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0, "doc": ""}
LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "USD"
ADMIN_USERNAME = "admin"
ADMIN_PASSWORD = SECRET_KEY = environ["OTREE_ADMIN_PASSWORD"]
