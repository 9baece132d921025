from gitops.contracts.reasons import REASONS
from gitops.contracts.verdict import Limit
from tests.constructed.clusters import healthy
from tests.support.reason_coverage import record_reasons


def test_only_a_reason_that_the_product_gives_is_counted(monkeypatch):
    produced = record_reasons(monkeypatch)
    Limit(reason="DmaBuf")
    REASONS["LinkState"].limit()
    assert produced == set()

    world = healthy("amd_containers")
    world.advertise("amd.com/gpu", 3)
    world.verdict()
    assert "CountMismatch" in produced
