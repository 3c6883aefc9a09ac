from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "studies"
    verbose_name = "Research"

    def ready(self) -> None:
        from models_engine import catalog
        from studies.modelling.model_files import added_files

        catalog.added_files = added_files
