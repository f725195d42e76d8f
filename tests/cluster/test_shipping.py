"""What needs no server."""

import pytest

from flowplan.cluster.connection import is_loopback
from flowplan.cluster.dispatch import cluster_for
from flowplan.cluster.shipping import Shipping, ref_of
from flowplan.project.layout import find_project
from flowplan.project.settings import Settings
from tests.support.sandbox import Sandbox


@pytest.mark.parametrize(
    "addresses",
    [
        ("git@git.example:Acme/Shop.git", "https://me:word@git.example/acme/shop/"),
        ("https://git.example/org/acme/_git/shop", "git@ssh.git.example:v3/org/acme/shop"),
    ],
)
def test_clones_share_a_queue_however_they_reach_the_remote(box, project, addresses):
    for number, address in enumerate(addresses):
        box.git("remote", "add", f"r{number}", address)
        assert Shipping(project, f"r{number}").name == "acme/shop"


def test_the_queue_is_named_after_the_remote_unless_a_setting_names_it(box, project):
    box.git("remote", "add", "origin", "git@git.example:acme/shop.git")
    assert cluster_for(project, Settings()).queue.startswith("flowplan/acme/shop@")
    assert cluster_for(project, Settings(temporal_queue="ours")).queue.startswith("ours@")


def test_only_loopback_goes_without_tls():
    assert all(map(is_loopback, ["localhost:1", "127.0.0.1:1", "[::1]:1"]))
    assert not any(map(is_loopback, ["localhost.example:1", "127.0.0.1.example:1", "192.0.2.1:1"]))


def test_a_turn_can_be_fetched_after_the_next_was_pushed(box, project, tmp_path):
    """As when a worker is killed between a push and its heartbeat."""
    box.git("clone", "-q", "--bare", ".", remote := tmp_path / "remote.git")
    box.git("remote", "add", "origin", remote)
    other = Sandbox(tmp_path, "other", clone_of=remote)
    shipping, ref, base = (
        Shipping(project, "origin"),
        ref_of("run", "job/1"),
        box.git("rev-parse", "@"),
    )
    first, second = (box.git("commit-tree", "-p", base, "-m", n, "@^{tree}") for n in "12")
    shipping.extend(ref, shipping.extend(ref, None, first, [base]), second, [base, first])

    Shipping(find_project(other.root), "origin").fetch({ref: first})
    assert other.git("log", "--no-walk=unsorted", "--format=%s", first, second) == "1\n2"
