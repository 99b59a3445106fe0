"""Run streams: what agents did, step by step, as ops that sync like any others."""

from statefuse.runs._appending import Last as Last
from statefuse.runs._appending import Placing as Placing
from statefuse.runs._appending import append as append
from statefuse.runs._appending import cite as cite
from statefuse.runs._appending import follow as follow
from statefuse.runs._clients._instrumenting import instrument
from statefuse.runs._kinds import CALLED as CALLED
from statefuse.runs._kinds import MARKERS as MARKERS
from statefuse.runs._kinds import MESSAGE as MESSAGE
from statefuse.runs._kinds import MODEL_CALL as MODEL_CALL
from statefuse.runs._kinds import TOKENS as TOKENS
from statefuse.runs._kinds import TOOL_CALL as TOOL_CALL
from statefuse.runs._kinds import clean_event as clean_event
from statefuse.runs._kinds import field_of as field_of
from statefuse.runs._lines import Tree as Tree
from statefuse.runs._lines import forked_since as forked_since
from statefuse.runs._lines import name_of as name_of
from statefuse.runs._lines import seq_of as seq_of
from statefuse.runs._prices import Price
from statefuse.runs._prices import PriceList as PriceList
from statefuse.runs._runs import Runs, StreamInfo
from statefuse.runs._stream import Step as Step
from statefuse.runs._stream import Stream
from statefuse.runs._stream import events_until as events_until
from statefuse.runs._stream import session_for as session_for
from statefuse.runs._stream import topic_of as topic_of
from statefuse.runs._stream import tree_of as tree_of
from statefuse.runs._usage import Totals, Usage
from statefuse.runs._usage import called_in as called_in
from statefuse.runs._usage import totals_of as totals_of
from statefuse.runs._usage import usage_of as usage_of

__all__ = ["Price", "Runs", "Stream", "StreamInfo", "Totals", "Usage", "instrument"]
