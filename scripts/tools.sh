#!/usr/bin/env bash
# Installs the tools in tools/list that are missing.
# Usage: scripts/tools.sh GROUP|NAME...
# AIRLOCK_TOOLS moves the folder that they go to, .tools by default.
set -euo pipefail

cd "$(dirname "$0")/.."
tools=$(realpath -m "${AIRLOCK_TOOLS:-.tools}")
export PATH="$tools/bin:$PATH:/usr/sbin:/sbin" CGO_ENABLED=0
readonly oldest_node=20 pinned_node=22.22.0

# selected SOURCE prints "NAME ARGUMENTS" for each tool of that source that was asked for.
selected() {
	local name groups source arguments want
	while read -r name groups source arguments; do
		[[ $name != \#* && $source == "$1" ]] || continue
		for want in "${wanted[@]}"; do
			if [[ ",$name,$groups," == *",$want,"* ]]; then
				echo "$name $arguments"
				break
			fi
		done
	done <tools/list
}

present() {
	if [[ $1 == /* ]]; then compgen -G "$1"; else command -v "$1"; fi >/dev/null
}

install_apt() {
	local name packages missing=() root=()
	while read -r name packages; do
		present "$name" || read -ra missing <<<"${missing[*]} $packages"
	done < <(selected apt)
	((${#missing[@]})) || return 0
	if ! present apt-get; then
		echo "install what Debian calls: ${missing[*]}" >&2
		return 1
	fi
	echo "installing ${missing[*]}" >&2
	((EUID == 0)) || root=(sudo)
	"${root[@]}" apt-get -qq update
	"${root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# once NAME PIN COMMAND... runs the command unless NAME is already installed at that pin.
once() {
	local name=$1 pin=$2 stamp=$tools/pins/$1
	shift 2
	[[ -f $stamp && $(<"$stamp") == "$pin" ]] && return
	(
		flock 9
		[[ -f $stamp && $(<"$stamp") == "$pin" ]] && exit
		echo "installing $name" >&2
		"$@" </dev/null >&2
		echo "$pin" >"$stamp"
	) 9>"$stamp.lock"
}

from_conda() {
	present micromamba || return 1
	rm -rf "${tools:?}/conda/$1"
	micromamba create -q -y -p "$tools/conda/$1" -c conda-forge "$2" && ln -sf "../conda/$1/bin/$1" "$tools/bin/"
}

from_go() {
	if [[ -n $3 ]] && from_conda "$1" "$3"; then return; fi
	rm -f "$tools/bin/$1"
	go build -C "tools/$1" -buildvcs=false -o "$tools/bin/$1" "$2"
}

from_npm() {
	local prefix=$tools/npm/$1
	rm -rf "$prefix"
	mkdir -p "$prefix"
	npm install --prefix "$prefix" --no-package-lock --no-audit --no-fund --loglevel error "$2"
	if [[ -e $prefix/node_modules/.bin/$1 ]]; then ln -sf "../npm/$1/node_modules/.bin/$1" "$tools/bin/"; fi
}

newer_node() {
	from_conda node "nodejs=${pinned_node%%.*}" || from_npm node "node@$pinned_node"
}

main() {
	local name package conda version
	wanted=("${@:?name a group or a tool from tools/list}")
	for name in "${wanted[@]}"; do
		if ! grep -qE "^($name |[^# ]+ +([^ ]+,)?${name}[, ])" tools/list; then
			echo "tools/list has no group or tool named $name" >&2
			return 2
		fi
	done
	[[ -z $(selected npm) ]] || wanted+=(node npm)
	mkdir -p "$tools/bin" "$tools/pins"
	install_apt
	if selected apt | grep '^node ' >/dev/null; then
		version=$(node --version)
		version=${version#v}
		((${version%%.*} >= oldest_node)) || once node "$pinned_node" newer_node
		hash -r
	fi
	while read -r name package conda; do
		once "$name" "$package $conda $(cksum <"tools/$name/go.mod")" from_go "$name" "$package" "$conda"
	done < <(selected go)
	while read -r name conda; do
		present "$name" || from_conda "$name" "$conda" </dev/null || { echo "install $conda, or micromamba to fetch it" >&2 && return 1; }
	done < <(selected conda)
	while read -r name package; do
		once "$name" "$package" from_npm "$name" "$package"
	done < <(selected npm)
}

main "$@"
