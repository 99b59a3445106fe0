"""Run streams: what agents did, step by step, as ops that sync like any others."""

from statefuse.runs._clients._instrumenting import instrument
from statefuse.runs._prices import Price
from statefuse.runs._runs import Runs, StreamInfo
from statefuse.runs._stream import Stream
from statefuse.runs._usage import Totals, Usage

__all__ = ["Price", "Runs", "Stream", "StreamInfo", "Totals", "Usage", "instrument"]
