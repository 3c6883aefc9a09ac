"""The researcher's pages. A domain registers those of its own tables in its `admin.py`."""

from django.contrib import admin
from django.contrib.auth.models import Group

from studies.admin.accounts import ApiTokenAdmin, UserAdmin
from studies.admin.comparison import ComparisonAdmin
from studies.admin.job import JobAdmin
from studies.admin.study.model_admin import StudyAdmin
from studies.admin.trained_model import TrainedModelAdmin
from studies.admin.visit import VisitAdmin
from studies.models import ApiToken, Comparison, Job, Study, TrainedModel, User, Visit

admin.site.site_header = admin.site.site_title = "Onlooker"
admin.site.index_title = "Home"
admin.site.site_url = None
admin.site.enable_nav_sidebar = False

admin.site.register(Study, StudyAdmin)
admin.site.register(Visit, VisitAdmin)
admin.site.register(Comparison, ComparisonAdmin)
admin.site.register(TrainedModel, TrainedModelAdmin)
admin.site.register(Job, JobAdmin)
admin.site.register(ApiToken, ApiTokenAdmin)
admin.site.register(User, UserAdmin)
admin.site.unregister(Group)
