"""The researcher's pages."""

from django.contrib import admin
from django.contrib.auth.models import Group

from studies.admin.accounts import ApiTokenAdmin, UserAdmin
from studies.admin.comparison import ComparisonAdmin
from studies.admin.job import JobAdmin
from studies.admin.study.model_admin import StudyAdmin
from studies.admin.trained_model import TrainedModelAdmin
from studies.admin.visit import VisitAdmin
from studies.domains.media.admin import RecordingAdmin
from studies.domains.usar.admin import MissionAdmin
from studies.domains.usar.study_pages import LabelTableAdmin
from studies.domains.walks.admin import ReplicationAdmin
from studies.models import (
    ApiToken,
    Comparison,
    Job,
    LabelTable,
    Mission,
    Recording,
    Replication,
    Study,
    TrainedModel,
    User,
    Visit,
)

admin.site.site_header = admin.site.site_title = "Onlooker"
admin.site.index_title = "Home"
admin.site.site_url = None
admin.site.enable_nav_sidebar = False

admin.site.register(Study, StudyAdmin)
admin.site.register(Visit, VisitAdmin)
admin.site.register(Comparison, ComparisonAdmin)
admin.site.register(Replication, ReplicationAdmin)
admin.site.register(Mission, MissionAdmin)
admin.site.register(Recording, RecordingAdmin)
admin.site.register(LabelTable, LabelTableAdmin)
admin.site.register(TrainedModel, TrainedModelAdmin)
admin.site.register(Job, JobAdmin)
admin.site.register(ApiToken, ApiTokenAdmin)
admin.site.register(User, UserAdmin)
admin.site.unregister(Group)

site = admin.site
