# shellcheck shell=bash
# The warmer's memory, on a short list of URLs and on a million.

prepare() {
	prepare_million_site
}

# warm_list COUNT: leaves the figure peak_mb.
warm_list() {
	seq -f /posts/post-%.0f 0 $(($1 - 1)) >urls
	timed "$VPCACHE" warm --config "$FIXTURES/million/vpcache.yaml" --urls urls --warm-rate 0 --json
	[[ $(grep -v '^[a-z_]* [0-9.]*$' figures | jq '.rendered + .fresh') == "$1" ]] ||
		fail "the warmer did not get through $1 URLs"
}

measure() {
	local few short
	few=$(($(million) / 100))

	undo_purges million
	results_table
	warm_list "$few"
	short=$(figure peak_mb)
	result "Peak resident memory, $(grouped "$few") URLs" "$short" MB
	warm_list "$(million)"
	result "Peak resident memory, $(grouped "$(million)") URLs" "$(figure peak_mb)" MB
	result 'The long list, over the short' "$(calculate "$(figure peak_mb) / $short")" '' 'at most' 1.1
}
