"""Checks of an adapter under a projection service: a stale or damaged index never changes an answer."""

import pytest

from statefuse.integrations import (
    Adapter,
    AsyncAdapter,
    AsyncProjectionService,
    Item,
    ProjectionReport,
    ProjectionService,
    SearchRequest,
)
from statefuse.memory import Memory
from statefuse.testing._index_harness import Crash, Index, IndexHarness, Run
from statefuse.values import ValidityInterval

CITY, DEADLINE = "office city: Ghent", "launch deadline: 2026-04-10"


def fill(memory: Memory, namespace: str) -> str:
    """Add two claims, and return the id of the deadline's."""
    memory.add_claim(namespace, "office", "city", "Ghent")
    return memory.add_claim(namespace, "launch", "deadline", "2026-04-10")


def counts(report: ProjectionReport) -> tuple[int, int, int, int]:
    """Return what a run that did not fail created, updated, deleted and left unchanged."""
    assert report.failed == []
    return report.created, report.updated, report.deleted, report.unchanged


def values(service: ProjectionService, query: str, namespace: str, limit: int = 1) -> list[object]:
    """Return the values that a search finds."""
    return [claim.value for claim in service.search(SearchRequest(query, namespace, limit)).claims]


class ProjectionChecks(IndexHarness):
    """Projecting, searching, and recovering from faults."""

    def test_a_run_costs_what_changed(
        self, memory: Memory, service: ProjectionService, index: Index, namespace: str
    ) -> None:
        fill(memory, namespace)
        assert counts(service.synchronize(namespace)) == (2, 0, 0, 0)
        index.calls.clear()
        assert counts(service.synchronize(namespace)) == (0, 0, 0, 2)
        assert index.calls == []
        memory.update_claim(namespace, "office", "city", "Porto")
        assert counts(service.synchronize(namespace)) == (0, 1, 0, 1)
        assert index.calls in (["put"], ["put", "delete"])
        assert index.texts(namespace) == [DEADLINE, "office city: Porto"]

    def test_a_rival_shows_as_a_conflict_before_it_is_projected(
        self, memory: Memory, service: ProjectionService, namespace: str
    ) -> None:
        fill(memory, namespace)
        service.synchronize(namespace)
        memory.add_claim(namespace, "launch", "deadline", "2026-05-01")
        found = service.search(SearchRequest("launch deadline", namespace, limit=1))
        assert [conflict.values for conflict in found.conflicts] == [["2026-04-10", "2026-05-01"]]
        assert found.claims == found.conflicts[0].candidates
        assert "DISPUTED" in found.render()

    def test_a_stale_hit_leads_to_the_current_answer(
        self, memory: Memory, service: ProjectionService, namespace: str
    ) -> None:
        fill(memory, namespace)
        service.synchronize(namespace)
        memory.update_claim(namespace, "office", "city", "Porto")
        assert values(service, "office Ghent", namespace) == ["Porto"]

    def test_dead_hits_drop_out_and_more_are_fetched(
        self, memory: Memory, service: ProjectionService, namespace: str
    ) -> None:
        dead = [memory.add_claim(namespace, "office", f"city {at}", "Ghent") for at in range(6)]
        memory.add_claim(namespace, "office", "city", "Ghent", validity=ValidityInterval(None, "2001-01-01"))
        memory.add_claim(namespace, "branch office", "moved to another city last spring", "Porto")
        service.synchronize(namespace)
        for claim_id in dead[:3]:
            memory.retract_claim(claim_id)
        memory.erase(claim_ids=dead[3:])
        assert values(service, "office city Ghent", namespace) == ["Porto"]

    def test_a_retraction_reaches_the_index_after_a_restart(
        self, memory: Memory, index: Index, namespace: str
    ) -> None:
        deadline = fill(memory, namespace)
        with ProjectionService(memory, index) as service:
            service.synchronize(namespace)
        memory.retract_claim(deadline)
        with Memory.open(memory.store.location) as again, ProjectionService(again, index) as service:
            assert counts(service.synchronize(namespace)) == (0, 0, 1, 1)
        assert index.texts(namespace) == [CITY]

    def test_lost_references_make_no_second_copy(self, memory: Memory, index: Index, namespace: str) -> None:
        fill(memory, namespace)
        for expected in (2, 0, 0, 0), (0, 0, 0, 2):
            with Memory() as replica, ProjectionService(replica, index) as service:
                replica.sync_from(memory)
                assert counts(service.synchronize(namespace)) == expected
        assert index.texts(namespace) == [DEADLINE, CITY]

    def test_verification_restores_a_wiped_index_and_dropped_writes(
        self, memory: Memory, service: ProjectionService, index: Index, namespace: str
    ) -> None:
        fill(memory, namespace)
        service.synchronize(namespace)
        index.wipe(namespace)
        index.drops_writes = True
        assert counts(service.verify(namespace)) == (2, 0, 0, 0)
        index.drops_writes = False
        assert counts(service.verify(namespace, dry_run=True)) == (2, 0, 0, 0)
        assert index.texts(namespace) == []
        assert counts(service.verify(namespace)) == (2, 0, 0, 0)
        assert index.texts(namespace) == [DEADLINE, CITY]

    def test_verification_repairs_drift_and_removes_orphans(
        self, memory: Memory, service: ProjectionService, index: Index, namespace: str
    ) -> None:
        fill(memory, namespace)
        service.synchronize(namespace)
        external_id, city = next(each for each in index.stored(namespace).items() if each[1].text == CITY)
        index.delete(namespace, [external_id])
        orphan = Item("0" * 32, '["ghost", "city", ""]', "ghost city: Atlantis")
        index.put(namespace, [Item(city.item_id, city.pointer, "office city: Oslo"), orphan])
        assert values(service, "office city Oslo", namespace) == ["Ghent"]
        assert counts(service.verify(namespace)) == (0, 1, 1, 1)
        assert index.texts(namespace) == [DEADLINE, CITY]

    def test_a_rebuild_starts_afresh(
        self, memory: Memory, service: ProjectionService, index: Index, namespace: str
    ) -> None:
        fill(memory, namespace)
        service.synchronize(namespace)
        assert counts(service.rebuild(namespace)) == (2, 0, 2, 0)
        assert index.texts(namespace) == [DEADLINE, CITY]
        assert values(service, "launch deadline", namespace) == ["2026-04-10"]

    def test_a_crash_before_an_id_is_recorded_leaves_one_item(
        self, memory: Memory, index: Index, namespace: str
    ) -> None:
        for city in "Porto", "Ghent":
            memory.update_claim(namespace, "office", "city", city)
            index.crashes_after_put = True
            with ProjectionService(memory, index) as service, pytest.raises(Crash):
                service.synchronize(namespace)
            index.crashes_after_put = False
            with ProjectionService(memory, index) as service:
                assert service.synchronize(namespace).failed == []
            assert index.texts(namespace) == [f"office city: {city}"]

    def test_erasing_a_namespace_empties_it_and_no_other(
        self, memory: Memory, service: ProjectionService, index: Index, namespace: str
    ) -> None:
        sizes = {namespace: 260, namespace + "0": 5}
        for name, size in sizes.items():
            with memory.batch():
                for number in range(size):
                    memory.add_claim(name, f"desk {number}", "floor", number % 7)
            assert counts(service.synchronize(name)) == (size, 0, 0, 0)
            assert len(index.stored(name)) == size
        memory.erase(namespace=namespace)
        index.calls.clear()
        assert counts(service.synchronize(namespace)) == (0, 0, 260, 0)
        assert index.calls[-1] == "purge"
        assert [len(index.stored(name)) for name in sizes] == [0, 5]

    def test_text_in_any_script_is_found(
        self, memory: Memory, service: ProjectionService, namespace: str
    ) -> None:
        fill(memory, namespace)
        memory.add_claim(namespace, "team", "plan", "我们周五在图书馆开会")
        service.synchronize(namespace)
        assert "我们周五在图书馆开会" in values(service, "开会", namespace, limit=2)

    def test_the_async_service_drives_it_too(
        self, memory: Memory, adapter: Adapter | AsyncAdapter, run: Run, namespace: str
    ) -> None:
        async def work() -> None:
            async with AsyncProjectionService(memory, adapter) as service:
                assert counts(await service.synchronize(namespace)) == (2, 0, 0, 0)
                found = await service.search(SearchRequest("launch deadline", namespace, limit=1))
                assert [claim.claim_id for claim in found.claims] == [deadline]
                memory.retract_claim(deadline)
                assert counts(await service.verify(namespace)) == (0, 0, 1, 1)

        deadline = fill(memory, namespace)
        run(work())
