#!/bin/sh
# A web service that needs only busybox, and misbehaves as FAULT says. sandbox/node/behaviour.ts mirrors it.
#   serve.sh              serves on PORT until SIGTERM
#   serve.sh task         ends instead of serving: for Jobs and init containers
#   serve.sh post-start   for a postStart hook
here=$(dirname "$0")
state=${TMPDIR:-/tmp}

if [ "$1" = post-start ]; then
  [ "$FAULT" != post-start ]
  exit
fi

finish() {
  [ -z "$server" ] || kill "$server"
  [ -z "$sleeper" ] || kill "$sleeper"
  exit "$1"
}
crash() {
  echo 'fatal: cannot open the database' >&2
  finish 1
}
# The shell runs a trap only between commands, or inside `wait`.
pause() {
  sleep "$1" &
  sleeper=$!
  wait "$sleeper"
  sleeper=
}
take_orders() {
  order=0
  while pause 0.2; do
    order=$((order + 1))
    [ $((order % $1)) = 0 ] && echo "ERROR order $order failed: upstream timed out" || echo "INFO order $order served"
  done
}
idle() { while :; do pause 3600; done; }

trap 'echo stopping; finish 0' TERM
[ "$FAULT" != ignore-sigterm ] || trap '' TERM
echo starting

case $FAULT in
  crash) crash ;;
  # With an emptyDir on /tmp, the mark outlasts the container.
  flaky) [ -e "$state/crashed" ] || { touch "$state/crashed"; crash; } ;;
  # Bounded, in case the container has no memory limit.
  oom) exec dd if=/dev/zero of=/dev/null bs=256M count=1 ;;
  slow) pause 5 ;;
  hang) idle ;;
  fill-disk) dd if=/dev/zero of="$state/filler" bs=1M count=32 2>/dev/null ;;
esac

if [ "$1" != task ]; then
  # httpd runs only an executable script, and a checkout may have lost the mode.
  mkdir -p "$state/www/cgi-bin"
  cp "$here/answer.sh" "$state/www/cgi-bin/index.cgi"
  chmod +x "$state/www/cgi-bin/index.cgi"
  VERSION=$(cat "$here/version") httpd -f -p "${PORT:-8080}" -h "$state/www" &
  server=$!
  [ "$FAULT" != busy ] || take_orders 100
  [ "$FAULT" != errors ] || take_orders 2
fi

if [ "$FAULT" = late-crash ]; then
  pause 3
  crash
fi
[ "$1" = task ] && [ "$FAULT" != never-ready ] || idle
