"""Figures. Each function draws on `ax`, or on a new pyplot figure, and returns the figure."""

from jbandit.plot.bars import pulls
from jbandit.plot.curves import final_regret, regret
from jbandit.plot.records import record
from jbandit.plot.style import COLOURS
from jbandit.plot.trials import decisions
from jbandit.plot.witness import audit

__all__ = ["COLOURS", "audit", "decisions", "final_regret", "pulls", "record", "regret"]
