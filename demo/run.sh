#!/bin/bash
# Takes a sample project from a 2 x 2 matrix to a released branch, in a temporary folder.
set -euo pipefail

demo=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH="$demo/../bin:$PATH" AIRLOCK_HOME="$work/state" DEMO_TOKEN=made-up-token PAGER=cat GIT_PAGER=cat
# The demo is a local run, also on a CI runner.
unset GITHUB_ACTIONS

say() { printf '\n== %s\n' "$*"; }
show() {
	printf '$ %s\n' "$*"
	"$@"
}

go -C "$demo" build -o "$work/server" ./server
coproc "$work/server"
read -r server <&"${COPROC[0]}"

mkdir -p "$work"/{outside,fixtures,project/.github}
echo secret >"$work/outside/marker"
echo Helo >"$work/fixtures/typo"
cd "$work/project"
cp "$demo"/project/*.sh .
sed "s|@WORK@|$work|; s|@SERVER@|$server|" "$demo/project/task.yml" >.github/airlock.yml
echo .env >.gitignore
echo "TOKEN=$DEMO_TOKEN" >.env
git init -q -b main
git config user.name Demo
git config user.email demo@example.com
git add -A
git -c commit.gpgsign=false commit -q -m 'Greet, with a typo'

say 'Test four configurations, and run the step in one of them'
show airlock run --out "$work/parcels"
parcel=$(echo "$work"/parcels/dictionary.fixtures-*.tar)

say 'The patch is in quarantine, so release refuses'
status=0
show airlock release "$parcel" || status=$?
test "$status" = 1
test "$(git for-each-ref --format='%(refname)')" = refs/heads/main

say 'Read it, approve those exact bytes, and release them'
show airlock review "$parcel"
show airlock approve "$parcel"
show airlock release "$parcel"

say 'There is a new branch, and the working tree is untouched'
branch=$(git for-each-ref --format='%(refname:short)' refs/heads/airlock)
show git diff main "$branch"
test -z "$(git status --porcelain)"
