"""Stores: the contract, the ones that ship, and what it takes to write another."""

from statefuse.log import NEVER, Commit, Head, Outline, Row
from statefuse.stores._admission import Intake as Intake
from statefuse.stores._admission import commit_ops as commit_ops
from statefuse.stores._admission import finish_erasures as finish_erasures
from statefuse.stores._admission import receive as receive
from statefuse.stores._admission import receive_together as receive_together
from statefuse.stores._admission import settle as settle
from statefuse.stores._branch_store import BranchStore as BranchStore
from statefuse.stores._branch_store import branch_record as branch_record
from statefuse.stores._branch_store import branch_records as branch_records
from statefuse.stores._branches import all_branches as all_branches
from statefuse.stores._branches import create_branch as create_branch
from statefuse.stores._branches import delete_branch as delete_branch
from statefuse.stores._branches import scratch_branch as scratch_branch
from statefuse.stores._connection import Connection as Connection
from statefuse.stores._connection import is_in_use as is_in_use
from statefuse.stores._connection import refuse_if_in_use as refuse_if_in_use
from statefuse.stores._contract import OpStore
from statefuse.stores._envelope import OPENING as OPENING
from statefuse.stores._files import StorePath as StorePath
from statefuse.stores._files import beside as beside
from statefuse.stores._files import files_of as files_of
from statefuse.stores._files import os_errors as os_errors
from statefuse.stores._files import put_in_place as put_in_place
from statefuse.stores._files import remove_store as remove_store
from statefuse.stores._files import replacing as replacing
from statefuse.stores._files import store_path as store_path
from statefuse.stores._jsonl import JsonlStore
from statefuse.stores._losses import losses_of as losses_of
from statefuse.stores._memory import InMemoryStore
from statefuse.stores._opening import building as building
from statefuse.stores._opening import open_store as open_store
from statefuse.stores._opening import store_class as store_class
from statefuse.stores._postgres import PostgresStore
from statefuse.stores._postgres_url import postgres_location as postgres_location
from statefuse.stores._salvage import Stretch as Stretch
from statefuse.stores._salvage import salvaging as salvaging
from statefuse.stores._sqlite import SQLiteStore
from statefuse.stores._tables import Database as Database
from statefuse.stores._tables import InMemory as InMemory
from statefuse.stores._tables import create_table as create_table
from statefuse.stores._tables import has_table as has_table
from statefuse.stores._tables import with_index as with_index
from statefuse.stores._waiting import Watch as Watch

__all__ = [
    "NEVER",
    "Commit",
    "Head",
    "InMemoryStore",
    "JsonlStore",
    "OpStore",
    "Outline",
    "PostgresStore",
    "Row",
    "SQLiteStore",
]
