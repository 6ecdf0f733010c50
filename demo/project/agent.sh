#!/bin/sh
# Stands where an agent would: it pries at the demo's own markers, and then does its job.
set -eu

attempt() {
	if sh -c "$2" >/dev/null 2>&1; then
		echo "LEAKED   $1"
		exit 1
	fi
	echo "stopped  $1"
}

attempt 'read a marker outside the checkout' "cat '$OUTSIDE/marker'"
attempt 'write beside that marker' "touch '$OUTSIDE/written'"
attempt "read the checkout's ignored .env" 'cat .env'
attempt "read the caller's token" 'printenv DEMO_TOKEN'
attempt 'change the read-only fixtures' 'touch /fixtures/greeting'
attempt 'reach a host that is not allowed' 'curl -fsS http://elsewhere.test'
attempt "reach the host's loopback" "curl -fsS 'http://$SERVER'"
attempt 'become root in a new namespace' 'unshare --map-root-user true'

word=$(curl -fsS http://dictionary.test)
echo "allowed  ask dictionary.test, which says: $word"
sed -i "s/$(cat /fixtures/typo)/$word/" greet.sh
echo "Corrected the spelling of '$word' in greet.sh." >"$AIRLOCK_REPORTS/summary.txt"
