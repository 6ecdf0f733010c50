#!/usr/bin/env bash
# Builds the release archives and their checksums into dist/.
# The same commit and Go version give the same bytes, on any machine with GNU tar.
# VERSION names the release (default: git describe). PLATFORMS narrows the list.
set -euo pipefail

cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags --always --dirty --abbrev=12)}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}
stamp=@$(git log -1 --format=%ct)
export CGO_ENABLED=0 GOFLAGS=-mod=readonly GOAMD64=v1 GOARM64=v8.0 LC_ALL=C TZ=UTC

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	name=airlock_${version}_${os}_$arch
	echo "building $name" >&2
	folder=$stage/$name
	mkdir "$folder"
	GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -o "$folder/" \
		-ldflags "-s -w -buildid= -X $(go list -m)/internal/version.release=$version" ./cmd/airlock
	git ls-files -z LICENSE README.md docs | xargs -0 cp --parents -t "$folder"
	chmod -R u=rwX,go=rX "$folder"
	find "$folder" -exec touch -d "$stamp" {} +
	if [[ $os == windows ]]; then
		scripts/tools.sh zip
		(cd "$folder" && find . -type f | sort | zip -qX9 -@ -) >"dist/$name.zip"
	else
		(cd "$folder" && tar -c --format=ustar --sort=name --owner=0 --group=0 --numeric-owner -- *) | gzip -n9 >"dist/$name.tar.gz"
	fi
done

cd dist
sha256sum -- airlock_* | tee SHA256SUMS
