"""TLS and keys, and a server or workers that are not there."""

import shutil
from contextlib import closing

import pytest

from flowplan.project.errors import Exit
from tests.cluster.helpers import HOLD, ends_with, held, jobs_sent, let_go, run_of
from tests.cluster.tls import Front, holds_header_value, make_certificates
from tests.support.needs import need
from tests.support.sandbox import Sandbox, phase
from tests.support.temporal import Farm, free_port

KEY = "0a1c2eiost2c1a0tsoie"


@pytest.fixture
def front(server, tmp_path):
    need(shutil.which("openssl"), "openssl")
    make_certificates(tmp_path)
    with closing(Front(tmp_path, server.port)) as front:
        yield front


def test_keys_reach_the_server_alone_and_a_lost_server_is_no_dead_end(box, server, front, tmp_path):
    private_key = (tmp_path / "client.key").read_text()
    login = {
        "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(tmp_path / "ca.pem"),
        "TEMPORAL_TLS_CLIENT_CERT_PATH": str(tmp_path / "client.pem"),
        "TEMPORAL_TLS_CLIENT_KEY_DATA": private_key,
        "TEMPORAL_API_KEY": KEY,
    }
    spy = 'env >> "$OUTSIDE/env"'
    box.plan(
        phase(1, "Add a", f"{spy}; test -f a"),
        phase(2, "Add b", "test -f b", more="- [ ] Add c\n  <verify>test -f c</verify>"),
    )
    box.agent(f"""{HOLD}\n{spy}; echo "I found {KEY}"
    case $FLOWPLAN_TASKS in
      1.1) touch a;;
      2.1) echo "by $WORKER" > b;;
      2.2) hold c; touch c;;
    esac""")
    with Farm(box, front.address) as farm:
        box.env["TEMPORAL_API_KEY"] = KEY  # Which turns TLS on, but no one vouches for this server.
        assert "TLS handshake" in box.run("execute-plan", "--yes", code=Exit.SERVICE_DOWN)
        assert not front.heard

        box.env |= login
        farm.clone("a").env |= login
        farm.hire("a")
        driver = farm.start("execute-plan", "--yes")
        held(box, "c")
        assert len(front.heard) >= 2
        for name, sent in front.heard:
            assert (name, holds_header_value(sent, KEY)) == ("client", True)
        assert b"I found [masked]" in server.history(jobs_sent(box)[0])
        seen = (box.outside / "env").read_text()
        assert "TEMPORAL_API_KEY=\n" in seen
        assert KEY not in seen
        assert private_key.splitlines()[1] not in seen

        driver.kill()
        driver.wait()
        farm.workers["a"].kill()
        front.close()
        let_go(box, "c")
        assert "No Temporal server answers" in box.run("cancel", code=Exit.SERVICE_DOWN)
        box.run("config", "--local", "--unset", "temporal_address")
        assert "Workers could not be recalled" in box.run("execute-plan")
        assert box.exists("c")
        assert not farm.refs()
        kept = box.git("for-each-ref", "--format=%(refname)", run_of(box).ref("left/")).split()
        assert "by a" in [box.git("show", f"{ref}:b") for ref in kept]


def test_no_server_and_no_worker_of_this_version_are_each_said_at_once(box, farm, tmp_path):
    box.plan(phase(1, "Add a", "test -f a"))
    box.agent("touch a")
    later = "import flowplan.cluster.parcels as parcels; parcels.FORMAT += 1"
    farm.clone("a").env["PYTHONPATH"] = str(
        box.write(tmp_path / "v2/sitecustomize.py", later).parent
    )
    farm.hire("a")
    waiting = [farm.start("execute-plan", "--yes"), farm.start("doctor")]

    (tmp_path / "other").mkdir()
    other = Sandbox(tmp_path / "other")
    other.plan(phase(1, "Add a", "test -f a"))
    Farm(other, address := f"127.0.0.1:{free_port()}")
    for command in (["execute-plan", "--yes"], ["worker"]):
        said = other.run(*command, code=Exit.SERVICE_DOWN)
        assert f"No Temporal server answers at {address}" in said

    farm.clones["a"].run("worker", code=Exit.CONFLICT)
    assert "Start `flowplan worker`" in ends_with(waiting[0], Exit.SERVICE_DOWN)
    assert "FAIL  workers: No worker answers" in ends_with(waiting[1], Exit.FAILED)
    assert not (run_of(box).history or farm.refs())
