# shellcheck shell=bash
# CPU per request over a long tail of pages, most of them on disk, and the cost of a miss.

PAGES=$(size 200000 5000)
REQUESTS=$(size 20000 3000)
MISSES=$(size 3000 300)

# start_caches DIRECTORY
start_caches() {
	mkdir -p "$1"
	make_page
	start_origin origin page.html 0
	start_vpcache vpcache "$1/vpcache" --origin "$(url origin)" --memory 32M --compress=false
	start_nginx_cache nginx origin "$1/nginx"
}

# visit NAME OPTION...
visit() {
	load "$1" --pages "$PAGES" --min-size "$PAGE_BYTES" --seconds 3600 "${@:2}"
}

fill() {
	start_caches "$FIXTURES/tail"
	visit vpcache --requests "$PAGES"
	visit nginx --requests "$PAGES"
}

prepare() {
	once tail fill
}

# traffic_round ORDER NAME ROUND
traffic_round() {
	local before

	read_files "$FIXTURES/tail/$2"
	before=$(disk_read_bytes "$2")
	visit "$2" --order "$1" --requests "$REQUESTS" --seed "$3"
	record "$1-$2" cpu_per_request
	record "read-$2" calculate "($(disk_read_bytes "$2") - $before) / $REQUESTS"
}

zipf_round() {
	traffic_round zipf "$@"
}

uniform_round() {
	traffic_round uniform "$@"
}

measure_traffic() {
	local name

	start_caches "$FIXTURES/tail"

	# From here on, only a hit can be right.
	stop origin
	for name in vpcache nginx; do
		read_files "$FIXTURES/tail/$name"
		visit "$name" --requests "$PAGES"
		visit "$name" --order zipf --requests $((5 * REQUESTS))
	done
	interleave "$(size 11 3)" zipf_round vpcache nginx
	interleave "$(size 11 3)" uniform_round vpcache nginx
	stop_all
}

miss_round() {
	visit "$1" --first $(($2 * MISSES)) --requests "$MISSES" --connections 16
	record "miss-$1" cpu_per_request
}

measure_misses() {
	local rounds name
	rounds=$(size 7 1)

	start_caches "$PWD/empty"

	# nginx makes its 4,096 directories as it goes, which a cache in service has long since done.
	for name in vpcache nginx; do
		visit "$name" --first "$MILLION" --requests $((4 * MISSES))
	done
	interleave "$rounds" miss_round vpcache nginx

	# They were stored if they can all be had without the origin.
	stop origin
	for name in vpcache nginx; do
		visit "$name" --first "$MISSES" --requests $((rounds * MISSES))
	done
}

measure() {
	measure_traffic
	measure_misses

	ratios_table 'CPU per request, beside nginx proxy_cache' µs
	ratio "Zipf traffic over $(grouped "$PAGES") pages" zipf-vpcache zipf-nginx 0.8
	ratio "Uniform traffic over $(grouped "$PAGES") pages" uniform-vpcache uniform-nginx 1
	ratio 'A miss, rendered and stored' miss-vpcache miss-nginx 1.5
	echo
	echo "In the median round of hits, vpcache read $(rounded "$(median read-vpcache)") bytes" \
		"a request from the disk itself, and nginx $(rounded "$(median read-nginx)")."
}
