import pytest

from flowplan.agents.bounds import Bounds
from flowplan.agents.choice import choose, provider_for
from flowplan.agents.turn import Request
from flowplan.project.errors import BadInput, Exit
from flowplan.project.layout import Project


def provider(name, command=None, project=None):
    return provider_for(project, choose({"provider": name, "commands.agent": command}))


def turn(command, top, prompt="Do it.", below="", **env):
    folder = top / below
    request = Request(prompt, folder, Bounds(str(folder), str(folder), ()), None, env)
    return provider("command", command, Project(top, top, top / ".git")).take_turn(request)


def test_the_prompt_goes_in_whole_and_only_stdout_comes_back(tmp_path):
    prompt = "it's `é` $(touch ran)\n" * 20_000
    reply = turn('cat > seen; echo noise >&2; echo "did $TASKS"', tmp_path, prompt, TASKS="2.1")
    assert (reply.text, reply.error, reply.session) == ("did 2.1", None, None)
    assert (tmp_path / "seen").read_text() == prompt
    assert not (tmp_path / "ran").exists()


def test_a_last_line_of_blocked_is_a_question(tmp_path):
    assert turn("echo Hm.; echo 'BLOCKED: Which port?'", tmp_path).question == "Which port?"


def test_exit_75_is_a_quota_stop(tmp_path):
    assert turn("exit 75", tmp_path).error.code == Exit.LIMIT


def test_another_exit_fails_with_the_end_of_stderr(tmp_path):
    error = turn("seq 5000 >&2; echo no model >&2; exit 3", tmp_path).error
    cause, _next_step = str(error).splitlines()
    assert error.code == Exit.FAILED
    assert "exited with 3" in cause and cause.endswith("5000 no model") and len(cause) < 500


def test_a_missing_program_points_at_the_setting(tmp_path):
    assert "flowplan config commands.agent=" in str(turn("./no-such-agent", tmp_path).error)


def test_a_folder_that_has_gone_is_an_error_in_the_reply(tmp_path):
    assert turn("true", tmp_path, below="gone").error.code == Exit.FAILED


@pytest.mark.parametrize(
    ("name", "command", "fix"),
    [
        ("command", None, "commands.agent="),
        ("command", " ", "commands.agent="),
        ("acp", None, "provider=acp needs"),
    ],
)
def test_a_provider_that_cannot_work_is_refused_with_its_fix(name, command, fix):
    with pytest.raises(BadInput, match=fix):
        provider(name, command)


def test_a_plain_command_remembers_nothing():
    assert provider("claude").remembers
    assert not provider("command", "cat").remembers
