# shellcheck shell=bash
# What the source sees of 10,000 requests a second on 20 pages that are all purged every second.

DURATION=$(size 8 2)

# purge_every_second TREE [--soft]
purge_every_second() {
	local second

	for ((second = 0; second < DURATION; second++)); do
		sleep 1 &
		"$VPCACHE" purge-all --quiet --tree "$1" --origin "$(url origin)" "${@:2}"
		wait $!
	done
}

# The most renders that began within a second of each other. The origin dates each by its own
# clock, so 10 ms are allowed for the way there.
busiest_second() {
	sort -g origin.log | awk '
		{ began[NR] = $1; while ($1 - began[gone + 1] >= 0.99) gone++ }
		NR - gone > most { most = NR - gone }
		END { print most }'
}

# withstand NAME [--soft]
withstand() {
	local purger

	start_origin origin page.html 10
	start_vpcache "$1" "$1" --origin "$(url origin)"
	load "$1" --pages 20 --requests 20 --min-size "$PAGE_BYTES"
	stop_all

	start_origin origin page.html 10
	start_vpcache "$1" "$1" --origin "$(url origin)" --render-rate 5
	purge_every_second "$@" &
	purger=$!
	load_counting_errors "$1" --pages 20 --order uniform --rate 10000 --seconds "$DURATION" \
		--connections 500 --min-size "$PAGE_BYTES"
	wait "$purger"
	stop_all
}

measure() {
	make_page
	results_table

	withstand soft --soft
	result 'Soft purges: renders in the busiest second' "$(busiest_second)" '' 'at most' 5
	result 'Soft purges: errors' "$(figure wrong)" '' 'at most' 0
	result 'Soft purges: answers a second' "$(figure per_second)" ''
	result 'Soft purges: p99' "$(figure p99_ms)" ms

	withstand hard
	result 'Hard purges: renders in the busiest second' "$(busiest_second)" '' 'at most' 5
	result 'Hard purges: errors' "$(figure wrong)" ''
	result 'Hard purges: answers a second' "$(figure per_second)" ''
	result 'Hard purges: p99' "$(figure p99_ms)" ms
}
