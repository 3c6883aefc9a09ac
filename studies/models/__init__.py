from studies.models.analysis import HeldOutPass, PowerPlan, StoredFit
from studies.models.api_token import ApiToken
from studies.models.audit import AuditEntry
from studies.models.collaborator import Collaborator
from studies.models.comparison import Comparison
from studies.models.content import Content
from studies.models.edit import Edit
from studies.models.event import Event
from studies.models.identity import Identity
from studies.models.job import Job
from studies.models.label_table import LabelTable
from studies.models.mission import Mission
from studies.models.payment import Payment, PaymentBatch, PaymentKind
from studies.models.picture import Picture
from studies.models.replication import Replication, ReplicationFile
from studies.models.report import CachedReport
from studies.models.response import Response
from studies.models.run import Run, ScriptPass
from studies.models.script import Script
from studies.models.study import Intake, Study
from studies.models.timeline import Timeline
from studies.models.trained_model import TrainedModel
from studies.models.user import User
from studies.models.version import Version
from studies.models.video import Proposal, Recording
from studies.models.visit import Outcome, Pool, Visit

__all__ = [
    "ApiToken",
    "AuditEntry",
    "CachedReport",
    "Collaborator",
    "Comparison",
    "Content",
    "Edit",
    "Event",
    "HeldOutPass",
    "Identity",
    "Intake",
    "Job",
    "LabelTable",
    "Mission",
    "Outcome",
    "Payment",
    "PaymentBatch",
    "PaymentKind",
    "Picture",
    "Pool",
    "PowerPlan",
    "Proposal",
    "Recording",
    "Replication",
    "ReplicationFile",
    "Response",
    "Run",
    "Script",
    "ScriptPass",
    "StoredFit",
    "Study",
    "Timeline",
    "TrainedModel",
    "User",
    "Version",
    "Visit",
]
