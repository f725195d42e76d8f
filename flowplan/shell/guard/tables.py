"""Which programs touch a database or cannot be undone.

Each entry maps a program to its subcommands, parted by commas, in the notation of
`arguments.after`. An empty entry covers every use of the program, and a subcommand that starts
with `!` is an exception.
"""

from collections.abc import Mapping

from flowplan.shell.guard.arguments import says
from flowplan.shell.guard.steps import Call


def _each(programs: str, subcommands: str = "") -> dict[str, str]:
    return dict.fromkeys(programs.split(), subcommands)


DATABASE = {
    **_each("psql pgcli pg_dump pg_dumpall pg_restore pgbench createdb dropdb createuser dropuser"),
    **_each("mysql mariadb mycli mysqladmin mysqldump mysqlimport sqlcmd sqlplus usql snowsql"),
    **_each("mongo mongosh mongodump mongorestore mongoimport mongoexport redis-cli valkey-cli"),
    **_each("cqlsh cypher-shell clickhouse-client flyway liquibase"),
    **_each("sqlite3 duckdb litecli", "*, !:memory:"),
    **_each(
        "manage.py django-admin django-admin.py django",
        "migrate, flush, loaddata, dumpdata, dbshell, shell, shell_plus, showmigrations, "
        "inspectdb, createsuperuser, changepassword, createcachetable, clearsessions, reset_db, "
        "remove_stale_contenttypes",
    ),
    "alembic": "upgrade, downgrade, stamp, current, check, revision --autogenerate, !--sql",
    "flask": "db upgrade, db downgrade, db stamp, db current, db check, db migrate, !--sql",
    "aerich": "upgrade, downgrade, init-db, migrate, inspectdb",
    "yoyo": "apply, rollback, reapply, develop, mark, unmark",
    "prisma": "migrate, db, studio, introspect, !migrate diff",
    "drizzle-kit": "push*, migrate, pull, introspect*, studio",
    **_each("rails rake", "... db:*, db, dbconsole, console, c, runner, r"),
    "knex": "migrate:*, seed:run, !migrate:make",
    **_each("sequelize sequelize-cli", "db:*"),
    **_each(
        "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm",
        "migration:*, schema:*, query, !migration:create",
    ),
    "mikro-orm": "migration:*, schema:*, seeder:run, database:*, !migration:create",
    **_each("node-pg-migrate db-migrate migrate-mongo", "up, down, redo, reset, status"),
    "artisan": "migrate, migrate:*, db, db:*, tinker",
    "console": "doctrine:migrations:*, doctrine:schema:*, doctrine:database:*, doctrine:query:*, "
    "doctrine:fixtures:load, !doctrine:migrations:generate",
    "mix": "ecto.*, !ecto.gen.*",
    "dotnet": "ef database",
    "dotnet-ef": "database",
    "diesel": "setup, database, migration, !migration generate",
    "sqlx": "database, db, migrate, !migrate add",
    "cargo": "sqlx database, sqlx db, sqlx migrate, !sqlx migrate add",
    **_each("goose migrate", "... up*, ... down*, ... redo, ... reset, ... drop, ... force"),
    "dbmate": "up, down, migrate, rollback, create, drop, load",
    "atlas": "migrate apply, migrate down, schema apply, schema clean",
    "dbt": "run, build, seed, snapshot, run-operation",
    "supabase": "db, migration up, migration repair",
    "wrangler": "d1 execute, d1 migrations apply",
    "heroku": "pg:*",
    **_each("mvn mvnw", "... flyway:*, ... liquibase:*"),
    **_each("gradle gradlew", "... *flyway*, ... *liquibase*"),
}

_PUBLISHES = {
    **_each("npm pnpm bun", "publish, unpublish, deprecate"),
    "yarn": "publish, npm publish",
    **_each("uv poetry pdm hatch flit rye lerna changeset vsce ovsx jsr deno maturin", "publish"),
    "twine": "upload",
    "setup.py": "... upload",
    "cargo": "publish, yank",
    "gem": "push, yank",
    "rake": "release",
    "mix": "hex.publish",
    "dotnet": "nuget push, nuget delete",
    **_each("nuget helm docker-compose", "push"),
    **_each("docker podman", "push, image push, compose push, --push"),
    **_each("mvn mvnw", "... deploy, ... release:perform"),
    **_each("gradle gradlew", "... publish*, !... publishToMavenLocal"),
    **_each("semantic-release release-it"),
    "goreleaser": "release, !--snapshot",
    "gh": "release create, release upload, pr create, pr merge, repo create, gist create",
    "glab": "release create, mr create, mr merge",
}

_CHANGES_INFRASTRUCTURE = {
    **_each("terraform tofu", "apply, destroy, state rm, state push"),
    "terragrunt": "... apply, ... destroy",
    "pulumi": "up, destroy, down, stack rm",
    **_each("cdk cdktf serverless sls sam sst", "deploy, destroy, remove, delete"),
    **_each("kubectl oc", "delete, apply, replace, patch, scale, drain"),
    "helm": "install, upgrade, rollback, uninstall, delete",
    "aws": "... delete-*, ... terminate-*, ... deregister-*, ... deploy, s3 rm, s3 rb, s3 mv, "
    "s3 sync --delete, !--dryrun",
    **_each("gcloud az doctl eksctl", "... delete, ... deploy"),
    "gsutil": "rm, rb",
    **_each("fly flyctl", "deploy, destroy, * destroy"),
    "heroku": "*destroy",
    **_each("vercel netlify wrangler firebase", "deploy, remove, rm, delete, --prod"),
    "vagrant": "destroy",
    "ansible-playbook": "*, !--check, !--syntax-check",
    **_each(
        "docker podman",
        "system prune, volume prune, volume rm, compose down -v, compose down --volumes",
    ),
    "docker-compose": "down -v, down --volumes",
    "gh": "* delete, repo archive, api ... DELETE",
}

_HARMS_THE_MACHINE = {
    **_each("mkfs mkfs.ext4 mkfs.xfs mkfs.btrfs mkfs.vfat wipefs shutdown reboot poweroff halt"),
    "crontab": "-r",
}

IRREVERSIBLE = {
    "publishes something that cannot be taken back": _PUBLISHES,
    "changes or destroys infrastructure": _CHANGES_INFRASTRUCTURE,
    "does lasting harm to this machine": _HARMS_THE_MACHINE,
}

# Whatever the table, these only print.
_HARMLESS_OPTIONS = {"--help", "--dry-run", "--dry-run=client", "--dry-run=server"}
_HARMLESS_ALONE = (["--version"], ["-V"], ["-v"], ["-h"], ["version"], ["help"])


def listed(call: Call, table: Mapping[str, str]) -> bool:
    if call.program not in table:
        return False
    alone = call.args in _HARMLESS_ALONE and not call.stdin
    if alone or _HARMLESS_OPTIONS.intersection(call.args):
        return False
    phrases = table[call.program].split(", ")
    exceptions = [phrase[1:] for phrase in phrases if phrase.startswith("!")]
    rules = [phrase for phrase in phrases if not phrase.startswith("!")]
    return says(call.args, rules) and not says(call.args, exceptions)
