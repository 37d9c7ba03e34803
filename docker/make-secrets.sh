#!/bin/sh
# Makes the compose stack's secrets in FOLDER/memory and FOLDER/gateway, once.
# The store gets its password, but not the secret that keys the fingerprints in it.
set -eu
cd "$1"
test -s memory/valkey.conf && test -s gateway/scad.env && exit

random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
password=$(random)
echo "requirepass $password" > memory/valkey.conf
printf 'export %s\n' "SCAD_MEMORY_URL=redis://:$password@memory:6379" \
    "SCAD_MEMORY_SECRET=$(random)" > gateway/scad.env
