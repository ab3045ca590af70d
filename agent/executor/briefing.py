"""Names that have moved."""

from agent.documents.blocks import sections
from agent.writing.metric_steps import is_metric as is_metric

sections_of = sections
