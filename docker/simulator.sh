#!/bin/sh
# The simulator image's entry point: simulator.sh SCENARIO [options of `v2xgym serve`]
# It exits with 0 once the agent has finished.
set -eu
keys=${V2XGYM_KEYS:-/keys}/simulator
agent=${V2XGYM_AGENT:-tcp://agent:5555}

[ -e "$keys/agent.key" ] || echo "Waiting for the agent to put keys in $keys." >&2
for _ in $(seq 3000); do # 10 minutes; then `serve` says what is missing
  [ -e "$keys/agent.key" ] && break
  sleep 0.2
done
exec v2xgym serve --connect "$agent" --keys "$keys" --episodes 1 --wait 600 "$@"
