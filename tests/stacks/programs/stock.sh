#!/bin/sh
# stock.sh ROW [start]: updates that row, while another session holds row 1 for half a second. "start" runs the server too.
set -eu
if [ $# -gt 1 ]; then
    export PGHOST=/tmp
    pg_ctl -s -D /data -o "-F -h '' -k /tmp" start
fi
mkfifo /tmp/locked
# The holder stays after its commit. If both sessions ended at once, either might be the one that wakes this shell.
psql -q -c begin -c 'update stock set count = count + 1 where id = 1' -c '\! echo >/tmp/locked' -c 'select pg_sleep(0.5)' -c commit -c '\! sleep 9' &
read -r _ </tmp/locked
psql -q -c "update stock set count = count + 1 where id = $1"
[ $# = 1 ] || pg_ctl -s -D /data -m fast stop
