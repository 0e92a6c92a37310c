# shellcheck shell=bash
# Rendering every post ahead of time, beside Hugo's build of the same Markdown.

# Templates that make the starter's pages: posts, paged listings, tags, one feed and a sitemap.
write_hugo_site() {
	mkdir -p hugo/layouts/_default
	cat >hugo/config.yaml <<-EOF
		baseURL: https://example.com/
		title: Field Notes
		uglyURLs: true
		rssLimit: 20
		disableKinds: [section, taxonomy]
		ignoreErrors: [error-disable-taxonomy]
		taxonomies: {tag: tags}
		permalinks: {posts: "/posts/:filename"}
		outputs: {home: [html, rss], term: [html]}
		module: {mounts: [{source: "$FIXTURES/long/posts", target: content/posts}]}
	EOF
	cat >hugo/layouts/_default/baseof.html <<-'EOF'
		<!doctype html>
		<html lang="en"><title>{{ .Title }} · {{ .Site.Title }}</title>
		<body><a href="/">{{ .Site.Title }}</a><main>{{ block "main" . }}{{ end }}</main></body></html>
	EOF
	cat >hugo/layouts/_default/single.html <<-'EOF'
		{{ define "main" }}<h1>{{ .Title }}</h1><time>{{ .Date.Format "2 January 2006" }}</time>
		{{ range .Params.tags }}<a href="/tags/{{ . }}">{{ . }}</a>{{ end }}{{ .Content }}{{ end }}
	EOF
	cat >hugo/layouts/_default/list.html <<-'EOF'
		{{ define "main" }}{{ range .Paginator.Pages }}
		<h2><a href="{{ .RelPermalink }}">{{ .Title }}</a></h2><p>{{ .Summary }}</p>
		{{ end }}{{ end }}
	EOF
}

prepare() {
	prepare_long_site
}

# build NAME DIRECTORY COMMAND...: times a command that must leave every post in the directory.
build() {
	sync -f .

	# Or the first to run would fetch the posts from the disk for the second.
	read_files "$FIXTURES/long/posts"
	timed "${@:3}"
	[[ $(find "$2" -name 'post-*.html' | wc -l) == "$(long_posts)" ]] || fail "$1 left posts out"
	record "$1-seconds" calculate "$(figure elapsed_ms) / 1000"
	record "$1-memory" figure peak_mb
}

measure() {
	write_hugo_site
	build vpcache tree/posts "$VPCACHE" warm --quiet --config "$FIXTURES/long/vpcache.yaml" \
		--tree "$PWD/tree" --warm-rate 0 --warm-jobs 4
	build hugo hugo/public/posts hugo --source hugo
	pair vpcache-seconds hugo-seconds

	results_table
	result "\`warm\`, $(grouped "$(long_posts)") posts" "$(median vpcache-seconds)" s
	result "Hugo's build" "$(median hugo-seconds)" s
	result "\`warm\`, over Hugo's build" "$(median ratio)" '' 'at most' 1
	result "\`warm\`: peak resident memory" "$(median vpcache-memory)" MB
	result 'Hugo: peak resident memory' "$(median hugo-memory)" MB
}
