"""Why a run went as it did, and what to change."""

from slopewise.engine.diagnosis.columns import of_columns
from slopewise.engine.diagnosis.finding import Code, Finding
from slopewise.engine.diagnosis.pace import of_pace

__all__ = ["Code", "Finding", "of_columns", "of_pace"]
