# shellcheck shell=bash
# Memory while a gigabyte passes through, and how soon those who wait for a render are answered.

BYTES=$(size $((1 << 30)) $((1 << 26)))
WAITERS=50

fetch() {
	taskset -c "$LOAD_CORE" curl -fsS --noproxy '*' --max-time 120 "$@"
}

download() {
	[[ $(fetch -o /dev/null -w '%{size_download}' "$(url vpcache "/zeros/$1")") == "$1" ]] ||
		fail 'the download was cut short'
}

upload() {
	truncate -s "$1" zeros
	[[ $(fetch -X POST --upload-file zeros "$(url vpcache /upload)") == "$1" ]] ||
		fail 'the upload was cut short'
}

# pass download|upload LABEL
pass() {
	local before began seconds

	start_vpcache vpcache tree --origin "$(url origin)"
	"$1" 1000
	before=$(memory_mb vpcache VmRSS)
	began=$EPOCHREALTIME
	"$1" "$BYTES"
	seconds=$(calculate "$EPOCHREALTIME - $began")

	result "$2: growth in memory" "$(calculate "$(memory_mb vpcache VmHWM) - $before")" MB under 10
	result "$2: speed" "$(calculate "$BYTES / 1e6 / $seconds")" MB/s
	stop vpcache
}

waiters_round() {
	local before render_ended
	before=$(wc -l <origin.log)

	load "$1" --first "$2" --connections "$WAITERS" --requests "$WAITERS" --min-size "$PAGE_BYTES"
	(($(wc -l <origin.log) == before + 1)) || fail "$1 did not render the page exactly once"

	render_ended=$(awk 'END { print $2 }' origin.log)
	record "$1" ms_between "$render_ended" "$(figure ended)"
}

measure() {
	make_page
	start_origin origin page.html 50

	results_table
	pass download "$((BYTES >> 20)) MiB down"
	pass upload "$((BYTES >> 20)) MiB up"

	start_vpcache vpcache tree --origin "$(url origin)"
	start_nginx_cache nginx origin "$PWD/nginx"
	interleave "$(size 9 3)" waiters_round vpcache nginx
	result "From a render's end to the last of $WAITERS waiters" "$(median vpcache)" ms under 5
	result "The same with nginx's \`proxy_cache_lock\`" "$(median nginx)" ms
}
