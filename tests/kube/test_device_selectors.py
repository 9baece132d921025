import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitops.kube.device_selectors import Device, selects
from tests.support.device_selectors import ANSWERS, DRIVER, ENTRY, OWN

DEVICE = Device(DRIVER, "pool", ENTRY)


def answer(*expressions, device=DEVICE):
    return selects({"selectors": [{"cel": {"expression": e}} for e in expressions]}, device)


@pytest.mark.parametrize(("expression", "expected"), ANSWERS.items())
def test_an_expression(expression, expected):
    assert answer(expression) is expected


@pytest.mark.parametrize(
    "expression",
    [
        f"device.capacity['{DRIVER}'].memory.compareTo(quantity('1Gi')) > 0",
        f"{OWN}.driverVersion == '580.1.0'",
        f"{OWN}.type.matches('g.*')",
        f"{OWN}.type == 'g\\x70u'",
        f"{OWN}.index == '2'",
        "true ? true : false",
        "true # && false",
        "__import__('os').getpid() > 0",
        "device.driver",
        "",
        "(" * 5000,
        "!" * 5000 + "true",
        "true && " * 5000 + "true",
    ],
    ids=lambda expression: expression[:40],
)
def test_what_is_not_read_gives_no_answer(expression):
    assert answer(expression) is None


def test_every_selector_must_hold():
    assert [answer(), answer("true", "false"), answer("f()", "false"), answer("f()", "true")] == [
        *(True, False, False, None)
    ]


def test_a_device_in_the_older_form():
    older = Device(DRIVER, "pool", {"name": "a", "basic": ENTRY})
    assert answer(f"{OWN}.type == 'gpu'", device=older) is True


WORDS = (*"! && || == < in ( ) [ ] , . has 1 true 'gpu' .type .contains".split(), OWN, "device")  # noqa: SIM905


@given(st.lists(st.sampled_from(WORDS), max_size=9))
def test_no_expression_crashes(words):
    assert answer(" ".join(words)) in (True, False, None)
