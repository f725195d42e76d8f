import pytest

from flowplan.ladder.near_misses import suggestion


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("status", "/flow -status"),
        ("Stauts billing", "/flow -status billing"),
        ("approve -m fine by me", "/flow -approve -m fine by me"),
        ("approve billing --phase 2", "/flow -approve billing --phase 2"),
        ("unset commit", "/flow -unset commit"),
        ("execute-plan billing", "/execute-plan billing"),
        ("review billing", "/review-code billing"),
        ("autopilot true", "/flow autopilot=true"),
        ("autopliot on", "/flow autopilot=on"),
        ("commit: true push: true", "/flow commit=true"),
        ("set max_parallel to 2", "/flow max_parallel=2"),
        ("turn on autopilot", "/flow autopilot=on"),
        ("disable commit", "/flow commit=false"),
        ("commands.test pytest -q", "/flow commands.test='pytest -q'"),
        ("billing", None),
        ("status page for outages", None),
        ("reset password by email", None),
        ("push notifications for orders", None),
        ("enable exports", None),
        ("show billing totals on the home page", None),
    ],
)
def test_a_mistyped_command_is_not_a_request(typed, meant):
    assert suggestion(typed, ["billing"], slash=True) == meant


def test_a_near_miss_starts_nothing(box):
    box.agent("true")
    assert "`flowplan status`" in box.run("auto", "status", code=2)
    assert "`flowplan config autopilot=true`" in box.run("auto", "autopilot", "true", code=2)
    assert box.turns() == []
