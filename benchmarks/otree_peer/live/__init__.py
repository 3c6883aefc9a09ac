"""The fast way: one page, and a WebSocket message for each trial."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models


class C(BaseConstants):
    NAME_IN_URL = "live"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    trials_done = models.IntegerField(initial=0)


class Answer(ExtraModel):
    player = models.Link(Player)
    goal = models.StringField()
    action = models.StringField()


class Trials(Page):
    @staticmethod
    def live_method(player: Player, data: dict[str, str]) -> dict[int, dict[str, list[list[int]]]]:
        Answer.create(player=player, goal=data["goal"], action=data["action"])
        player.trials_done += 1
        return {
            player.id_in_group: {
                "grid": [[0] * 11] * 11,
                "path": [[step % 11, step // 3] for step in range(20)],
            }
        }


page_sequence = [Trials]
