#!/usr/bin/env bash
# Prints the path of the airlock binary: the one that the caller names, else the
# release whose checksum is committed beside this script, else a build of this source.
set -euo pipefail

if [[ -n "${INPUT_BINARY_PATH:-}" ]]; then
  if [[ ! -f "$INPUT_BINARY_PATH" || ! -x "$INPUT_BINARY_PATH" ]]; then
    echo "airlock: the input binary-path does not name a program" >&2
    exit 2
  fi
  realpath -- "$INPUT_BINARY_PATH"
  exit
fi

case "$(uname -sm)" in
  "Linux x86_64") platform=linux_amd64 ;;
  "Linux aarch64") platform=linux_arm64 ;;
  *) echo "airlock: the Action needs a Linux runner, such as ubuntu-24.04" >&2; exit 2 ;;
esac

# Neither a download nor a build may see the job's secrets.
unset "${!INPUT_@}" "${!ACTIONS_@}"
here=$(dirname -- "$0")
# A folder of its own: the runner's tool cache is writable by everybody.
work=$(mktemp -d "$RUNNER_TEMP/airlock-binary.XXXXXX")

while read -r checksum url || [[ -n "$checksum" ]]; do
  url=${url%$'\r'}
  [[ "$checksum" != "#"* && "$url" == *"$platform.tar.gz" ]] || continue
  curl --fail --silent --show-error --location --retry 3 --output "$work/airlock.tar.gz" -- "$url"
  if ! sha256sum --check --status <<<"$checksum  $work/airlock.tar.gz"; then
    echo "airlock: $url does not match the checksum in action/releases.txt, so it was not run" >&2
    exit 3
  fi
  tar -xzf "$work/airlock.tar.gz" -C "$work"
  find "$work" -type f -name airlock
  exit
done <"$here/releases.txt"

if ! command -v go >/dev/null; then
  echo "airlock: this commit has no released binary, and the runner has no Go to build one" >&2
  echo "fix: pin the Action to a release, or run actions/setup-go first" >&2
  exit 3
fi
echo "This commit of Airlock has no released binary; building it from source." >&2
# No cache that another job could have written, and no setting of the caller's project.
CGO_ENABLED=0 GOFLAGS=-modcacherw GOWORK=off GOOS='' GOARCH='' GOTOOLCHAIN=auto GOCACHE="$work/cache" GOMODCACHE="$work/modules" \
  go build -C "$here/.." -buildvcs=false -o "$work/airlock" ./cmd/airlock >&2
echo "$work/airlock"
