# shellcheck shell=bash
# How soon a theme change and an edit are live, and what a post costs, on a large site and a huge one.

POSTS_RENDERED=200

prepare() {
	prepare_long_site
	prepare_million_site
}

# await_post SITE NUMBER TEXT SERIES BEGAN: records how long the post took to hold the text.
await_post() {
	local answered

	answered=$("$TOOLS/await" "$(port "$1")" "/posts/post-$2" "$3")
	record "$1-$4" ms_between "$5" "$answered"
}

restart_round() {
	local began

	claim_port "$1"
	began=$EPOCHREALTIME
	launch_site "$1"
	await_post "$1" "$2" '</html>' restart "$began"
	stop "$1"
}

# mark FILE TEXT: saves the file as it first was, with one more line. With no text, restores it.
mark() {
	local original
	original=$FIXTURES/$(basename "$1").original

	[[ -e $original ]] || cp "$1" "$original"
	printf '%s\n%s' "$(<"$original")" "${2:+$2$'\n'}" >"$1"
}

edit_round() {
	local text="edit$SRANDOM" began

	"$TOOLS/await" "$(port "$1")" /posts/post-0 '</html>' >/dev/null
	began=$EPOCHREALTIME
	mark "$FIXTURES/$1/posts/0/post-0.md" "$text"
	await_post "$1" 0 "$text" edit "$began"
	await_idle "$1"
}

theme_round() {
	local text="theme$SRANDOM" began

	mark "$FIXTURES/$1/theme/layout.mustache" "$text"
	began=$EPOCHREALTIME
	in_site "$1" purge-all --quiet
	await_post "$1" 1 "$text" theme "$began"
	await_idle "$1"

	# The purge has made each of these a miss.
	load "$1" --first 2 --pages "$POSTS_RENDERED" --requests "$POSTS_RENDERED" --connections 1 \
		--min-size 3000
	record "$1-render" figure median_ms
}

# measure_site NAME POSTS [MEMORY_TARGET...]
measure_site() {
	local posts rounds began
	posts="$(grouped "$2") posts"
	rounds=$(size 5 1)

	interleave "$rounds" restart_round "$1"
	began=$EPOCHREALTIME
	launch_site "$1"
	await_idle "$1"
	record "$1-catch-up" calculate "$EPOCHREALTIME - $began"
	interleave "$rounds" edit_round "$1"
	interleave "$rounds" theme_round "$1"

	result "$posts: from \`purge-all\` to the new theme" "$(median "$1-theme")" ms under 100
	result "$posts: from saving an edit to the new page" "$(median "$1-edit")" ms under 300
	result "$posts: a post rendered, stored and sent" "$(median "$1-render")" ms under 2
	result "$posts: from a restart to the first answer" "$(median "$1-restart")" ms under 1000
	result "$posts: catching up behind a restart" "$(median "$1-catch-up")" s
	result "$posts: peak resident memory" "$(memory_mb "$1" VmHWM)" MB "${@:3}"

	mark "$FIXTURES/$1/posts/0/post-0.md"
	mark "$FIXTURES/$1/theme/layout.mustache"
	await_idle "$1"
	stop "$1"
	in_site "$1" fingerprint --quiet --apply
}

measure() {
	results_table
	measure_site long "$(long_posts)"
	measure_site million "$(million)" under 64
}
