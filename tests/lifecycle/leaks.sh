# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=busybox

# no_leaks_but FUNCTIONS: kmemleak must report nothing whose backtrace lacks one of FUNCTIONS.
no_leaks_but() {
	kmemleak=/sys/kernel/debug/kmemleak
	# It reports an object only when that is 5 s old, and unchanged between two scans.
	echo scan >$kmemleak
	sleep 5
	echo scan >$kmemleak
	grep -Eq "$1" $kmemleak || fail "kmemleak misses even the known leaks"
	same "$(awk -v RS='unreferenced object' -v known="$1" 'NF && $0 !~ known' $kmemleak | head -n 80)" ''
}
