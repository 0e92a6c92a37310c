# shellcheck shell=bash
# How soon a saved post comes through an edge, and how soon a purge holds on three nodes.

# shellcheck source=tests/real/support/edge.sh
. "$ROOT/tests/real/support/edge.sh"

BOTH_CORES=$SERVER_CORE,$LOAD_CORE
POSTS=1000

prepare() {
	"$ROOT/scripts/packages" redis-server
}

# start_node NAME: serves NAME/vpcache.yaml.
start_node() {
	claim_port "$1"
	start "$1" "$BOTH_CORES" "$VPCACHE" serve --config "$1/vpcache.yaml" --listen "127.0.0.1:$(port "$1")"
}

# expect_header NAME PATH TEXT
expect_header() {
	[[ $(curl -fsS --noproxy '*' -o /dev/null -D - "$(url "$1" "$2")") == *"$3"* ]] ||
		fail "$1 did not answer $2 with \"$3\""
}

start_site_behind_edge() {
	local deadline=$((SECONDS + 30))

	"$VPCACHE" init --quiet site
	rm -r site/posts
	"$TOOLS/fixture" posts site/posts "$POSTS" "$POSTS"

	claim_port edge
	echo edge-token >site/cdn.token
	cat >>site/vpcache.yaml <<-EOF
		edge: {strategy: tag-purge, provider: fastly, tenant: blog, zone: blog,
		       token-file: cdn.token, api: "$(url edge /api)"}
	EOF
	start_node site
	edge_vcl "$(port site)" >edge.vcl
	start edge "$BOTH_CORES" varnishd -F -j none -T none -n "$IN_MEMORY/edge" -f "$PWD/edge.vcl" \
		-a "127.0.0.1:$(port edge)" -s malloc,64m

	# A new tree's first purge is of everything, and its repeat must not fall into a round.
	until "$VPCACHE" status --config site/vpcache.yaml --json |
		jq -e '.edge | .calls > 0 and .pending == 0 and .next_call == null' >/dev/null; do
		((SECONDS < deadline)) || fail 'the edge was never purged'
		sleep 0.2
	done
}

# Each round has a post of its own, which no earlier round's second purge can reach.
save_round() {
	local path=/posts/post-$2 text="edit$SRANDOM" began answered

	"$TOOLS/await" "$(port edge)" "$path" '</html>' >/dev/null
	expect_header edge "$path" 'X-Cache: HIT'

	began=$EPOCHREALTIME
	echo "$text" >>"site/posts/0/post-$2.md"
	answered=$("$TOOLS/await" "$(port edge)" "$path" "$text")
	record "$1" ms_between "$began" "$answered"
}

start_fleet() {
	local node

	claim_port redis
	start redis "$BOTH_CORES" redis-server --bind 127.0.0.1 --port "$(port redis)" --save ''
	for node in web{1..3}; do
		mkdir "$node"
		cat >"$node/vpcache.yaml" <<-EOF
			tree: tree
			exec: echo page
			fleet: {redis: "redis://127.0.0.1:$(port redis)", name: blog, node: $node}
		EOF
		start_node "$node"
		"$TOOLS/await" "$(port "$node")" /page page >/dev/null
	done
}

purge_round() {
	local node began ended

	began=$EPOCHREALTIME
	"$VPCACHE" purge /page --config "web$(($2 % 3 + 1))/vpcache.yaml" --json >answer.json
	ended=$EPOCHREALTIME
	record "$1" ms_between "$began" "$ended"

	[[ $(jq '.fleet.nodes | length' answer.json) == 2 ]] || fail 'a node did not confirm'
	for node in web{1..3}; do
		expect_header "$node" /page detail=purged
	done
}

measure() {
	results_table

	start_site_behind_edge
	interleave "$(size 21 3)" save_round save
	result 'From saving a post to the new page through Varnish' "$(median save)" ms under 500
	result 'The slowest of those' "$(highest save)" ms
	stop site edge

	start_fleet
	interleave "$(size 51 3)" purge_round purge
	result "From starting \`purge\` to its confirmation by all three nodes" "$(median purge)" ms under 50
	result 'The slowest of those' "$(highest purge)" ms
}
