#!/bin/bash
# Installs the PostgreSQL server that the SQL port is compared with, and prints the folder of its programs.
set -euo pipefail
source "$(dirname "$0")/debian.sh"

# The port follows version 15. Later ones give some results other decimal places.
folder=/usr/lib/postgresql/15/bin
if [ ! -x "$folder/initdb" ]; then
    install_packages postgresql-15 >&2
fi
echo "$folder"
