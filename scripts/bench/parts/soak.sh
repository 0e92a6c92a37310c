# shellcheck shell=bash
# Ten minutes of purges, reloads, a flapping source, a crowd that does nothing, and no descriptors.

CYCLES=$(size 20 2)
PAGES=$(size 10000 500)
CROWD=5000

descriptors() {
	find "/proc/${PIDS[vpcache]}/fd" -mindepth 1 | wc -l
}

operate() {
	"$VPCACHE" "$1" --quiet --config vpcache.yaml "${@:2}"
}

# visit SECONDS SEED
visit() {
	load_counting_errors vpcache --pages "$PAGES" --order zipf --rate 1000 --seconds "$1" \
		--seed "$2" --min-size "$PAGE_BYTES"
}

# The most popular page is purged hard while the source is up, and the rest softly, so an old copy
# can always stand in for the source.
disturb() {
	operate purge /posts/post-0
	operate purge-all --soft
	sleep 3
	kill -HUP "${PIDS[vpcache]}"
	operate purge --soft --prefix /posts
	operate undo
	sleep 3
	stop origin
	operate purge-all --soft
	sleep 5
	start origin "$LOAD_CORE" "$TOOLS/origin" "$(port origin)" page.html 20
}

# For three seconds, the server can open nothing more.
starve() {
	local limit
	limit=$(prlimit --pid "${PIDS[vpcache]}" --nofile --output SOFT --noheadings)

	visit 5 "$1" &
	sleep 1
	prlimit --pid "${PIDS[vpcache]}" --nofile=3:
	sleep 3
	prlimit --pid "${PIDS[vpcache]}" --nofile="$((limit)):"
	wait $!
}

cycle() {
	local visitors

	visit 25 "$1" &
	visitors=$!
	disturb
	wait "$visitors"
	record asked figure requests
	record errors figure wrong
	record memory memory_mb vpcache VmRSS
	record descriptors descriptors

	starve "$1"
	record starved-asked figure requests
	record starved-errors figure wrong
}

total() {
	awk '{ sum += $1 } END { print sum }' "$1.series"
}

# growth SERIES: the highest of the last quarter, over the highest of the second.
growth() {
	awk -v quarter=$(((CYCLES + 3) / 4)) -v cycles="$CYCLES" '
		NR > quarter && NR <= 2 * quarter && $1 > early { early = $1 }
		NR > cycles - quarter && $1 > late { late = $1 }
		END { printf "%.3f\n", late / early }' "$1.series"
}

measure() {
	local round

	make_page
	start_origin origin page.html 20
	claim_port vpcache
	printf 'tree: tree\norigin: %s\nlisten: 127.0.0.1:%s\naccess-log: /dev/null\n' \
		"$(url origin)" "$(port vpcache)" >vpcache.yaml
	start vpcache "$SERVER_CORE,$LOAD_CORE" "$VPCACHE" serve --config vpcache.yaml --render-jobs 32
	load vpcache --pages "$PAGES" --requests "$PAGES" --min-size "$PAGE_BYTES" --seconds 600
	launch crowd "$LOAD_CORE" "$TOOLS/crowd" "$(port vpcache)" "$CROWD"

	for ((round = 1; round <= CYCLES; round++)); do
		cycle "$round"
	done

	results_table
	result 'Requests' "$(total asked)" ''
	result 'Errors' "$(total errors)" '' 'at most' 0
	result 'Requests in and around the seconds without descriptors' "$(total starved-asked)" ''
	result 'Errors among those' "$(total starved-errors)" ''
	result 'Peak resident memory' "$(highest memory)" MB
	result 'Memory in the last quarter, over the second' "$(growth memory)" '' 'at most' 1.05
	result 'Peak descriptors' "$(highest descriptors)" ''
	result 'Descriptors in the last quarter, over the second' "$(growth descriptors)" '' 'at most' 1.05
}
