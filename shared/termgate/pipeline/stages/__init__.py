"""The stages of a run, shared by the Lambda handlers and the local runner.

The order is start, plan, then for each batch: prepare, generate (A and B in parallel), agree, back-translate, judge and
commit; then plan again.

Every stage is idempotent, and may be called for a batch that has passed it or is not ready for it.
"""

from termgate.pipeline.stages.agree import run_agree_stage
from termgate.pipeline.stages.back_translate import run_back_translate_stage
from termgate.pipeline.stages.commit import run_commit_stage
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.generate import run_generate_stage
from termgate.pipeline.stages.judge import run_judge_stage
from termgate.pipeline.stages.plan import run_plan_stage
from termgate.pipeline.stages.prepare import run_prepare_stage
from termgate.pipeline.stages.stage_execution import StageStatus
from termgate.pipeline.stages.start import start_run

__all__ = [
    "PipelineContext",
    "StageStatus",
    "run_agree_stage",
    "run_back_translate_stage",
    "run_commit_stage",
    "run_generate_stage",
    "run_judge_stage",
    "run_plan_stage",
    "run_prepare_stage",
    "start_run",
]
