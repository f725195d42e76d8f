import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowplan.project.layout import Project, find_project
from flowplan.project.secrets import MASK, find_credentials, mask

# Samples are put together here, so that no scanner takes this file for a leak.
NOISE = "a1B2c3D4" * 10
WORD = "hunter" + "2!x"
EDGE = "-----{} RSA PRIVATE " + "KEY-----"
KEY = "\n".join([EDGE.format("BEGIN"), NOISE, NOISE, "Zz9=", EDGE.format("END")])
TOKENS = {
    "AWS access key": "AK" + "IA" + "QW3RTY7U" * 2,
    "GitHub token": "gh" + "p_" + NOISE[:36],
    "GitLab token": "gl" + "pat-" + NOISE[:20],
    "Anthropic key": "sk-" + "ant-api03-" + NOISE,
    "OpenAI key": "sk-" + "proj-" + NOISE,
    "Stripe key": "sk_" + "live_" + NOISE[:24],
    "Slack token": "xo" + "xb-1234567890-" + NOISE[:24],
    "Google key": "AI" + "za" + NOISE[:35],
    "npm token": "np" + "m_" + NOISE[:36],
    "JWT": ".".join(["ey" + "J" + NOISE[:16]] * 2 + [NOISE[:43]]),
    "private key": KEY,
}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "web").mkdir()
    return Project(tmp_path / "web", tmp_path, tmp_path / ".git")


@pytest.mark.parametrize("kind", TOKENS)
def test_a_token_is_named_and_masked(project, kind):
    text = f"Use ({TOKENS[kind]}) here."
    assert find_credentials(text) == [kind]
    assert mask(text, project) == f"Use ({MASK}) here."


@pytest.mark.parametrize(
    "key",
    [KEY.replace("\n", "\\n"), KEY.replace("\n", "\n> "), KEY.replace("\n", "\n+"), KEY[:150]],
)
def test_a_private_key_escaped_quoted_in_a_diff_or_cut_short(project, key):
    assert mask(f"({key})", project) == f"({MASK})"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("postgres://app:{}@db.internal/app", WORD),
        ("redis://:{}@cache:6379", "p@" + "ss9word"),
        ("curl -H 'Authorization: Bearer {}'", NOISE[:20]),
        ("Authorization: Basic {}", NOISE[:22] + "=="),
        ('password = "{}"', WORD),
        ('{{"apiKey": "{}"}}', NOISE[:16]),
        ("DB_PASSWORD={} make test", WORD),
        ("aws_secret_access_key = {}", NOISE[:20] + "/" + NOISE[:19]),
        ("deploy --token {} now", NOISE[:16]),
    ],
)
def test_only_the_secret_part_is_masked(project, form, secret):
    assert find_credentials(form.format(secret))
    assert mask(form.format(secret), project) == form.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        'password = os.environ["DB_PASSWORD"]',
        'password = "changeme"',
        'api_key = "your-key-123"',
        "TOKEN=$GITHUB_TOKEN make",
        'token: "${{ secrets.NPM_TOKEN }}"',
        "token = oauth2_scheme",
        "secret = base64.b64decode(raw)",
        "private_key: Ed25519PrivateKey",
        'Token: "#d8dee9"',
        "max_token: 10000000",
        "postgres://postgres:postgres@localhost:5432/app",
        "https://user:${PASSWORD}@example.com and http://localhost:3000/@me",
        "Send a Bearer authentication header",
        "task-" + NOISE[:30],
        f'"integrity": "sha512-{NOISE}=="',
        f'if line == "{EDGE.format("BEGIN")}":',
    ],
)
def test_ordinary_text_is_left_alone(project, text):
    assert find_credentials(text) == []
    assert mask(text, project) == text


def test_env_values_are_masked_however_they_are_written(project):
    (project.checkout / ".env").write_bytes(
        b"\xef\xbb\xbfexport A_SECRET=plainword # why\r\n# caf\xe9\r\nB = 'two words/1'\r\n"
    )
    (project.root / ".env.local").write_text(
        f'URL="mysql://app:{WORD}@db/app"\nPEM="{NOISE}\n{NOISE[::-1]}"\n'
    )
    for secret in ("plainword", "two words/1", "two%20words%2F1", WORD, NOISE[::-1]):
        assert mask(f"got {secret}.", project) == f"got {MASK}."
    assert mask("plainwords", project) == "plainwords"


def test_trivial_values_and_templates_do_not_shred_a_document(project):
    trivial = {
        "DEBUG": "true",
        "PORT": "3000",
        "HOST": "localhost",
        "STAGE": "development",
        "API": "http://localhost:3000/api",
        "DB_PASSWORD": "password",
        "DJANGO_SETTINGS_MODULE": "shop.settings.dev",
        "EMPTY": "",
    }
    (project.root / ".env").write_text("".join(f"{k}={v}\n" for k, v in trivial.items()))
    (project.root / ".env.example").write_text("A_SECRET=fill-me-in-1\n")
    (project.checkout / ".env").mkdir()
    text = " ".join([*trivial.values(), "fill-me-in-1"])
    assert mask(text, project) == text


def test_masking_twice_changes_nothing(project):
    (project.root / ".env").write_text(f"A_KEY=masked\nB_KEY=short1\nC_KEY={NOISE[:14]}\n")
    pieces = [*TOKENS.values(), "short1", NOISE[:14], WORD, MASK, "token=", "://a:", "@b", '"', " "]

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(pieces)).map("".join))
    def holds(text):
        once = mask(text, project)
        assert mask(once, project) == once
        assert not find_credentials(once)

    holds()


@pytest.mark.parametrize("piece", ["eyJ", "://a:", "token=", EDGE.format("BEGIN"), " ", "Bearer "])
def test_long_repetitive_text_gets_through(project, piece):
    text = piece * (200_000 // len(piece))
    assert mask(text, project) == text


def test_a_linked_worktree_knows_the_main_checkouts_env_file(box, tmp_path):
    box.write(".env", "DB_PASSWORD=swordfish-in-main\n")
    box.git("worktree", "add", "-q", tmp_path / "linked")
    assert mask("got swordfish-in-main", find_project(tmp_path / "linked")) == "got [masked]"
