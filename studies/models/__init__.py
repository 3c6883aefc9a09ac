from studies.models.accounts import ApiToken, AuditEntry, Collaborator, User
from studies.models.analysis import (
    CachedReport,
    Comparison,
    HeldOutPass,
    PowerPlan,
    Replication,
    ReplicationFile,
    StoredFit,
)
from studies.models.design import Content, Edit, Picture, Script, Version
from studies.models.job import Job
from studies.models.media import Proposal, Recording
from studies.models.payment import (
    Debt,
    Payment,
    PaymentBatch,
    PaymentKind,
    Settlement,
    StatusChange,
    VoidedBatch,
)
from studies.models.response import CutShort, Event, Response
from studies.models.run import ModelReply, RequestBudget, Run, ScriptPass, TrainedModel
from studies.models.standing import Outcome, PlatformStatus, Standing
from studies.models.study import Intake, Study
from studies.models.usar import LabelTable, Mission, Timeline
from studies.models.visit import FolderAnswers, Identity, Pool, Visit

__all__ = [
    "ApiToken",
    "AuditEntry",
    "CachedReport",
    "Collaborator",
    "Comparison",
    "Content",
    "CutShort",
    "Debt",
    "Edit",
    "Event",
    "FolderAnswers",
    "HeldOutPass",
    "Identity",
    "Intake",
    "Job",
    "LabelTable",
    "Mission",
    "ModelReply",
    "Outcome",
    "Payment",
    "PaymentBatch",
    "PaymentKind",
    "Picture",
    "PlatformStatus",
    "Pool",
    "PowerPlan",
    "Proposal",
    "Recording",
    "Replication",
    "ReplicationFile",
    "RequestBudget",
    "Response",
    "Run",
    "Script",
    "ScriptPass",
    "Settlement",
    "Standing",
    "StatusChange",
    "StoredFit",
    "Study",
    "Timeline",
    "TrainedModel",
    "User",
    "Version",
    "Visit",
    "VoidedBatch",
]
