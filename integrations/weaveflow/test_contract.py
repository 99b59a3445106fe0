from statefuse.integrations.weaveflow import StateFuseMemory
from statefuse.testing import KeyedMemoryContract


class TestMemory(KeyedMemoryContract):
    open = StateFuseMemory
    put, get = map(staticmethod, (StateFuseMemory.remember, StateFuseMemory.recall))
