# shellcheck shell=bash
# Latency and the source's load while everything is purged under steady traffic.

PAGES=500
RENDER_MS=20
WINDOW=$(size 3 1)

fill() {
	load "$1" --pages "$PAGES" --requests "$PAGES" --min-size "$PAGE_BYTES"
}

# steady NAME SECONDS [OPTION...]
steady() {
	load_counting_errors "$1" --pages "$PAGES" --order zipf --rate 5000 --seconds "$2" \
		--connections 150 --min-size "$PAGE_BYTES" "${@:3}"
}

# The purging command takes only CPU time that the load generator leaves.
purge() {
	local aside=(taskset -c "$LOAD_CORE" chrt --idle 0)
	local purge_all=("$VPCACHE" purge-all --quiet --tree "$1" --origin "$(url origin)")

	case $1 in
	soft) "${aside[@]}" "${purge_all[@]}" --soft ;;
	hard) "${aside[@]}" "${purge_all[@]}" ;;
	nginx) "${aside[@]}" find nginx -type f -delete ;;
	varnish) "${aside[@]}" curl -fsS --noproxy '*' -o /dev/null -X PURGE "$(url varnish /)" ;;
	esac
}

# steady_through_purge NAME PURGE_AFTER_SECONDS SECONDS [OPTION...]
steady_through_purge() {
	local purger

	(sleep "$2" && echo "$EPOCHREALTIME" >purged-at && purge "$1") &
	purger=$!
	steady "$1" "${@:3}"
	wait "$purger"
}

soft_round() {
	if [[ $1 == purged ]]; then
		steady_through_purge soft 0.1 "$WINDOW" --seed "$2"
	else
		steady soft "$WINDOW" --seed "$2"
	fi
	record "$1" figure p99_ms
	record errors figure wrong
	"$VPCACHE" warm --quiet --tree soft --origin "$(url origin)" --warm-rate 0 --warm-jobs 4
}

# trace NAME: leaves NAME.latency and NAME.renders, in seconds from the purge.
trace() {
	fill "$1"
	steady_through_purge "$1" 2 $((2 * WINDOW + 1)) --timeline timeline
	stop "$1"

	awk -v zero="$(<purged-at)" '{ print $1 + 0.125 - zero, $2 }' timeline >"$1.latency"
	awk -v zero="$(<purged-at)" -v slices=$((8 * WINDOW - 4)) '
		$1 >= zero - 1 { renders[int(($1 - zero + 1) * 4) - 4]++ }
		END { for (i = -4; i < slices; i++) print (i + 0.5) / 4, renders[i] * 4 }
	' origin.log >"$1.renders"

	row "$2" "$(rounded "$(figure p99_ms)")" "$(rounded "$(figure longest_ms)")" \
		"$(grouped "$(sort -gk 2 "$1.renders" | awk 'END { print $2 }')")" "$(figure wrong)"
}

measure() {
	make_page
	start_origin origin page.html "$RENDER_MS"
	start_vpcache soft soft --origin "$(url origin)"
	fill soft
	interleave "$(size 5 1)" soft_round calm purged
	pair purged calm

	results_table
	result 'p99 with no purge' "$(median calm)" ms
	result "p99 through a soft \`purge-all\`" "$(median purged)" ms
	result 'p99 through the purge, over that with none' "$(median ratio)" '' 'at most' 2
	result 'Errors in the worst round' "$(highest errors)" '' 'at most' 0

	printf '\n![Latency and source load through a purge](purge.svg)\n\n'
	table 'The plotted runs' 'p99, ms' 'Longest, ms' 'Peak renders a second' Errors
	trace soft 'vpcache, soft'
	start_vpcache hard hard --origin "$(url origin)"
	trace hard 'vpcache, hard'

	# With open_file_cache, nginx would go on serving the deleted files.
	start_nginx_cache nginx origin "$PWD/nginx" 'open_file_cache off;'
	trace nginx 'nginx, files deleted'
	start_varnish varnish origin
	trace varnish 'Varnish, soft (xkey)'
	gnuplot "$BENCH/parts/soft.gnuplot"
}
