"""The ordinary way: a page with two radio questions for each trial."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models, widgets


class C(BaseConstants):
    NAME_IN_URL = "pages"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 26


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    goal = models.StringField(choices=["blue", "green", "orange", "purple"], widget=widgets.RadioSelect)
    action = models.StringField(choices=["up", "down", "left", "right"], widget=widgets.RadioSelect)


class Trial(Page):
    form_model = "player"
    form_fields = ["goal", "action"]

    @staticmethod
    def js_vars(player: Player) -> dict[str, list[list[int]]]:
        return {"grid": [[0] * 11] * 11, "path": [[step % 11, step // 3] for step in range(20)]}


page_sequence = [Trial]
