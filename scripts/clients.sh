#!/usr/bin/env bash
# Installs the real clients where they are missing, then runs tests/clients on the debug binary. Flags go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/debian.sh

missing=()
command -v javac >/dev/null || missing+=(default-jdk-headless)
command -v psql >/dev/null || missing+=(postgresql-client)
grep -qs "PostgreSQL Unicode" /etc/odbcinst.ini || missing+=(odbc-postgresql)
command -v isql >/dev/null || missing+=(unixodbc)
[ -e /usr/share/java/postgresql.jar ] || missing+=(libpostgresql-jdbc-java)
[ -e /usr/share/java/jakarta-annotation-api.jar ] || missing+=(libjakarta-annotation-api-java)
[ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"

SUPERSET_VENV=$(scripts/venv.sh superset tests/clients/requirements/superset.txt)
venv=$(scripts/venv.sh clients tests/clients/requirements/tests.txt)
if [ -z "${TALLYCUBE:-}" ]; then
    # The build of `make test`; `cargo build` would compile dependencies again, with other features.
    cargo test --locked --no-run --test it
    TALLYCUBE=${CARGO_TARGET_DIR:-target}/debug/tallycube
fi
TALLYCUBE=$(realpath "$TALLYCUBE")
export SUPERSET_VENV TALLYCUBE PATH="$venv/bin:$PATH"
cd tests/clients
exec pytest "$@"
