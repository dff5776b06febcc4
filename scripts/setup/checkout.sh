# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Builds from this checkout's sources into build/. Runs in the build root, after common.sh.

script=$(realpath "$0")
cd "${top:?}" || exit
mkdir -p build
unset MAKEFLAGS MAKELEVEL
export ARCH=powerpc CROSS_COMPILE=powerpc-linux-gnu-

guest_target=powerpc-unknown-linux-gnu
guest_programs=build/cargo/$guest_target/release

# lock_build_folder [PART]: holds until the script ends or calls this again.
# shellcheck disable=SC2120
lock_build_folder() {
	exec 8>"build/lock${1:+-$1}"
	flock 8
}

# if_stale STAMP SETTINGS INPUT... -- COMMAND...: runs COMMAND, unless it has succeeded with these
# SETTINGS since the last change to the calling script or to any INPUT, a file or a folder.
if_stale() {
	local stamp=$1 settings=$2 inputs=("$script")
	shift 2
	while [[ $1 != -- ]]; do
		inputs+=("$1")
		shift
	done
	if [[ -e $stamp && $(<"$stamp") == "$settings" ]]; then
		[[ -n $(find "${inputs[@]}" -newer "$stamp" -print -quit) ]] || return 0
	fi
	# The stamp bears the time of the start, so an edit during the build makes it stale again.
	rm -f "$stamp"
	echo "$settings" >"$stamp.new"
	"${@:2}"
	mv "$stamp.new" "$stamp"
}

# quietly NAME COMMAND...: shows progress if COMMAND is slow, and its output if it fails.
quietly() {
	local name=$1 log=$top/build/${1// /-}.log status=0 ticker
	"${@:2}" >"$log" 2>&1 </dev/null &
	local job=$!
	(
		exec 8>&-
		for ((seconds = 0; ; seconds += 5)); do
			sleep 5 >/dev/null 2>&1
			((seconds % 30)) || echo "srio: building $name, $((seconds + 5)) s (log: $log)"
		done
	) >&2 &
	ticker=$!
	# A background job ignores the terminal's interrupt, so pass it on.
	trap 'trap - INT TERM; kill 0' INT TERM
	wait $job || status=$?
	trap - INT TERM
	kill $ticker
	((status)) || return 0
	tail -n 80 "$log" >&2
	die "building $name failed (log: $log)"
}

# cargo_build NAME OPTION...
cargo_build() {
	quietly "$1" cargo build "${@:2}"
}

# Debian has no standard library for this target, so cargo builds it.
build_guest_programs() {
	RUSTC_BOOTSTRAP=1 cargo_build "guest programs" --release --target $guest_target \
		-Zbuild-std=std,panic_abort --package simctl --package testkit --package srioctl \
		--package srio --bins --examples
}

build_simulator() {
	cargo_build simulator --package srio-qemu --package sim-hub
}

# build_module KERNEL SOURCE OUTPUT INPUT...
build_module() {
	mkdir -p "$3"
	if_stale "$3/stamp" "$1" "${@:4}" -- \
		quietly "${3##*/}" make -C "$1" -j"$(nproc)" M="$(realpath "$2")" MO="$top/$3" modules
}
