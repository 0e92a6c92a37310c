# shellcheck shell=bash
# What a million pages cost: the time of purge-all, the time to start, and resident memory.

prepare() {
	prepare_rendered_site thousand 1000 1000
	prepare_million_site
}

start_round() {
	local began answered

	claim_port million
	began=$EPOCHREALTIME
	launch_site million
	answered=$("$TOOLS/await" "$(port million)" "/posts/post-$(($2 * 97))" '</html>')
	record start ms_between "$began" "$answered"
	stop million
}

purge_round() {
	timed "$VPCACHE" purge-all --quiet --config "$FIXTURES/$1/vpcache.yaml"
	record "$1" figure elapsed_ms
}

measure() {
	local pages requests
	pages=$(grouped "$(million)")
	requests=$(size 100000 5000)

	undo_purges million
	interleave "$(size 7 1)" start_round million
	interleave "$(size 21 3)" purge_round thousand million
	undo_purges thousand
	undo_purges million

	start_vpcache million --config "$FIXTURES/million/vpcache.yaml"
	load million --pages "$(million)" --order uniform --requests "$requests" --min-size 500
	load million --pages "$(million)" --order zipf --requests "$requests" --min-size 500
	pair million thousand

	results_table
	result "\`purge-all\` at 1,000 pages" "$(median thousand)" ms under 20
	result "\`purge-all\` at $pages pages" "$(median million)" ms under 20
	result "\`purge-all\` at $pages pages, over that at 1,000" "$(median ratio)" '' 'at most' 1.1
	result "From start to the first answer, at $pages pages" "$(median start)" ms under 100
	result "Peak resident memory, at $pages pages" "$(memory_mb million VmHWM)" MB under 64
}
