# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cache of built tools, shared by every checkout of one user.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${SRIO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/srio}

die() {
	echo "srio: $*" >&2
	exit 1
}

mkdir -p "$cache" || die "cannot create $cache; set SRIO_CACHE to a folder that you can write"
cache=$(cd "$cache" && pwd -P)

# key TEXT FILE...: a short digest of a stage's inputs.
key() {
	{
		echo "$1"
		cat "${@:2}"
	} | sha256sum | cut -c1-12
}

need_disk() {
	local name=$1 need_gib=$2 free_gib
	free_gib=$(($(df -Pk "$cache" | awk 'NR == 2 { print $4 }') / 1048576))
	((free_gib >= need_gib)) ||
		die "$name needs $need_gib GiB in $cache, which has $free_gib; free some, or set SRIO_CACHE"
}

# logged NAME LOG COMMAND...: runs COMMAND into LOG, and shows that it is moving.
logged() {
	local name=$1 log=$2 started=$SECONDS reported=0 job
	echo "srio: building $name (log: $log)" >&2
	(
		set -e
		"${@:3}"
	) >"$log" 2>&1 </dev/null &
	job=$!
	# A background job ignores the terminal's interrupt, so pass it on.
	trap 'trap - INT TERM; kill 0' INT TERM
	while kill -0 "$job" 2>/dev/null; do
		sleep 0.2
		if ((SECONDS - started >= reported + 30)); then
			reported=$((SECONDS - started))
			echo "srio:   $name, $reported s: $(tail -n 1 "$log" | cut -c1-70)" >&2
		fi
	done
	trap - INT TERM
	wait "$job" || die "building $name failed: $(tail -n 1 "$log") (log: $log)"
}

# stage DIR GIB COMMAND...: fills DIR by running COMMAND DIR, unless that has been done.
#
# Only the stamp, which is written last, marks DIR as whole. COMMAND must cope with what an
# interrupted run left there.
stage() {
	local dir=$1 name=${1##*/}
	[[ -e $dir.done && -d $dir ]] && return
	(
		flock -n 9 || {
			echo "srio: waiting for another build of ${name%-*}" >&2
			flock 9
		}
		[[ -e $dir.done && -d $dir ]] && exit
		rm -f "$dir.done"
		need_disk "${name%-*}" "$2"
		mkdir -p "$dir"
		logged "${name%-*}" "$dir.log" "${@:3}" "$dir"
		sync -f "$dir"
		touch "$dir.done"
	) 9>"$dir.lock"
}
