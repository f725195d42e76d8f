import pytest

from flowplan.forges.patches import file_patch, hunks_between
from flowplan.git.diffs import parse_diff
from flowplan.ladder.risk import rate

SQL, PY, RB, JS = (f"db/migrations/002_x.{ending}" for ending in ("sql", "py", "rb", "js"))
TEST = "def test_a():\n    assert a() == 1\n    assert b()\n"


def change(path, new, old=None):
    hunks = hunks_between((old or "").encode(), (new or "").encode())
    return parse_diff(file_patch(old and path, new and path, hunks))[0]


def risk(*files, **facts):
    return rate(list(files), **{"secrets": [], "unchecked": [], "open_findings": []} | facts)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (SQL, "drop table if exists users;"),
        (SQL, 'ALTER TABLE "users"\n  DROP email;'),
        (SQL, "TRUNCATE users;"),
        (SQL, "DELETE FROM users;"),
        (SQL, "ALTER TABLE a ADD COLUMN c int;\nALTER TABLE b DROP COLUMN c;"),
        (SQL, "-- migrate:down\nSELECT 1;\n-- migrate:up\nDROP TABLE a;"),
        (SQL, "/*\n- You are about to drop the column `c` on the `a` table.\n*/\nSELECT 1;"),
        ("scripts/cleanup.sql", "DROP SCHEMA billing CASCADE;"),
        (PY, "operations = [\n    migrations.RemoveField('a', 'c'),\n]"),
        (PY, "def downgrade():\n    pass\ndef upgrade():\n    op.drop_column('a', 'c')"),
        (PY, "down_revision = 'a'\ndef upgrade():\n    op.execute('DELETE FROM a')"),
        (RB, "  def change\n    dir.down { x }\n    remove_column :a, :c\n  end"),
        (JS, "exports.up = (knex) => knex.schema.dropTable('a')\nexports.down = () => {}"),
        ("database/migrations/x.php", "function up()\n{\n  Schema::dropIfExists('a');\n}"),
        ("priv/repo/migrations/x.exs", "alter table(:a) do\n  remove :c\nend"),
    ],
)
def test_destructive_migrations_are_high(path, text):
    result = risk(change(path, text))
    assert result.level == "high"
    assert result.reasons[0].startswith(f"Destructive migration in {path}")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (SQL, "-- +goose Up\nCREATE INDEX i ON a (c);\n-- +goose Down\nDROP TABLE a;"),
        (SQL, "-- DROP TABLE a;\nALTER TABLE a DROP CONSTRAINT k, ALTER c DROP NOT NULL;"),
        (SQL, "DROP INDEX i;\nDELETE FROM a\n  WHERE id = 1;"),
        (SQL, 'CREATE TABLE n (c int);\nDROP TABLE "a";\nALTER TABLE n RENAME TO "a";'),
        ("migrations/1_a.down.sql", "DROP TABLE a;"),
        ("db/schema.sql", "DROP TABLE IF EXISTS a;\nCREATE TABLE a (c int);"),
        (PY, "def upgrade():\n    pass\n\ndef downgrade():\n    op.drop_table('a')"),
        (PY, 'def downgrade():\n    op.execute("""\nDROP TABLE a;\n""")\n    op.drop_table("b")'),
        (PY, "RunSQL('ALTER TABLE a ADD COLUMN c int', 'ALTER TABLE a DROP COLUMN c')"),
        (PY, "RunSQL(FORWARD, reverse_sql='DROP TABLE a')"),
        (PY, "    state_operations=[\n        migrations.DeleteModel('a'),\n    ]"),
        (RB, "  def self.down\n    drop_table :a\n  end"),
        (JS, "export async function down(knex) {\n  await knex.schema.dropTable('a')\n}"),
        ("Migrations/A.cs", "  protected override void Down(B b)\n  {\n    b.DropTable(a);\n  }"),
        ("tests/migrations/1_a.sql", "DROP TABLE a;"),
        ("app/db.py", "op.drop_table('a')"),
    ],
)
def test_rollbacks_and_harmless_steps_are_not(path, text):
    assert risk(change(path, text)).level != "high"


def test_editing_near_an_old_drop_is_not_a_new_drop():
    assert risk(change(SQL, "DROP TABLE a;\nSELECT 1;\n", "drop table a;\n")).level == "medium"


def test_a_hunk_deep_in_the_rollback_is_placed_by_its_heading():
    patch = file_patch(PY, PY, "@@ -40,0 +41 @@ def downgrade():\n+    op.drop_table('a')")
    assert risk(*parse_diff(patch)).level == "medium"


def test_an_ordinary_feature_is_low():
    files = [change(path, "x = 1\n" * 900) for path in ("flow/auth.py", "uv.lock", "tests/a.py")]
    result = risk(change("blog/authors.py", "x = 1\n"), *files)
    assert (result.level, result.reasons) == ("low", ["Changes 1 line of code in 1 file"])


def test_medium_reasons_never_add_up_to_high():
    paths = ["src/LoginForm.tsx", ".github/workflows/ci.yml", "package.json", "pytest.ini", SQL]
    files = [change(path, "new\n" * 200, "old\n") for path in paths]
    files += [change(f"{name}.py", None, "old\n") for name in "abc"]
    result = risk(*files, unchecked=["1.1"], open_findings=[("F1", "major")])
    assert (result.level, len(result.reasons)) == ("medium", 9)


def test_secrets_and_critical_findings_are_high_and_come_first():
    assert risk(secrets=["a token in a.py"]).level == "high"
    result = risk(unchecked=["1.1", "1.2"], open_findings=[("F1", "minor"), ("F2", "critical")])
    assert result.level == "high"
    assert result.reasons[:3] == [
        "Open critical finding F2",
        "No check ran for tasks 1.1, 1.2",
        "Open minor finding F1",
    ]


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (None, "1 test removed, 2 assertions removed"),
        (TEST.replace("assert b", "# assert b"), "1 assertion removed"),
        (TEST.replace("b()", "True"), "1 assertion removed"),
        ("@pytest.mark.skip\n" + TEST, "1 skip added"),
        ("it.only('a', () => {})\n" + TEST, "1 skip added"),
    ],
)
def test_weakened_tests(new, reason):
    result = risk(change("tests/a.py", new, TEST), change("tests/b.py", "assert other()\n"))
    assert (result.level, result.reasons[0]) == ("medium", f"Weakens tests ({reason}): tests/a.py")


def test_moved_updated_and_platform_tests_are_not_weakened():
    assert risk(change("tests/a.py", None, TEST), change("tests/b.py", TEST)).level == "low"
    assert risk(change("tests/a.py", TEST.replace("1", "2"), TEST)).level == "low"
    assert risk(change("tests/a.py", "@pytest.mark.skipif(WINDOWS)\n" + TEST)).level == "low"


def test_wholesale_skipping_and_deleting_are_high():
    assert risk(change("tests/a.py", "@pytest.mark.skip\n" * 10 + TEST, TEST)).level == "high"
    assert risk(*(change(f"{n}.py", None, "x\n" * 100) for n in range(50))).level == "high"
