/* What a site generator's output expects of a server. */
#include "tests/support/observe.h"

START_TEST(a_url_finds_its_file)
{
	static const struct {
		const char *file;
		const char *target;
	} cases[] = {
		{"a/index.html", "/a/"},
		{"b/index.html", "/b/index.html"},
		{"c.html", "/c"},
		{"d.html", "/d.html"},
		{"home/index.html", "/"},
		{"v1.2/index.html", "/v1.2/"},
		{"notes-1.2.html", "/notes-1.2"},
		{"café/index.html", "/caf%c3%a9/"},
		{"naïve.txt", "/naïve.txt"},
		{"c++/index.html", "/c++/"},
		{"g++/index.html", "/g%2B%2B/"},
		{"c#/index.html", "/c%23/"},
		{"two words.txt", "/two%20words.txt"},
		{"100%.txt", "/100%25.txt"},
		{"CNAME", "/CNAME"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		scratch_write(formatted("tree/%s", cases[i].file), cases[i].file);

	struct server *server = server_start("");

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_body(server, cases[i].target, cases[i].file);

	scratch_write("tree/index.html", "the real home");
	await_body(server, "/", "the real home");
}
END_TEST

START_TEST(a_directory_without_its_slash_redirects_keeping_the_query_and_naming_no_host)
{
	scratch_write("tree/a/index.html", "a");
	scratch_write("tree/v1.2/index.html", "v");
	scratch_write("tree/café/index.html", "c");
	scratch_write("tree/both/index.html", "directory");
	scratch_write("tree/both.html", "file");

	struct server *server = server_start("");

	expect_header(expect_status(server, "/a", 301), "Location", "/a/");
	expect_header(expect_status(server, "/a?x=1&y=%20", 301), "Location", "/a/?x=1&y=%20");
	expect_header(expect_status(server, "/v1.2", 301), "Location", "/v1.2/");
	expect_header(expect_status(server, "/caf%C3%A9", 301), "Location", "/caf%C3%A9/");
	expect_header(fetch(server, "//a"), "Location", NULL);
	expect_body(server, "/both", "file");
}
END_TEST

START_TEST(what_is_missing_gets_the_sites_404_page_and_no_listing)
{
	scratch_write("tree/images/a.png", "image");
	shell("mkfifo tree/pipe.txt; ln -s loop tree/loop");

	struct server *server = server_start("");

	expect_lacks(expect_status(server, "/images/", 404)->body, "a.png");
	expect_status(server, "/images/a.png/", 404);
	expect_status(server, "/pipe.txt", 404);
	expect_status(server, "/loop", 404);
	expect_status(server, formatted("/%0400d", 1), 404);

	scratch_write("tree/404.html", "our own");
	await_body(server, "/nothing", "our own");
	expect_header(expect_status(server, "/a.png", 404), "Content-Type",
	              "text/html; charset=utf-8");
}
END_TEST

START_TEST(a_link_within_the_tree_is_followed)
{
	scratch_write("tree/v2/index.html", "two");
	shell("ln -s v2 tree/latest");
	expect_body(server_start(""), "/latest/", "two");
}
END_TEST

START_TEST(a_files_type_follows_its_name)
{
	static const struct {
		const char *name;
		const char *type;
	} cases[] = {
		{"a.css", "text/css; charset=utf-8"},
		{"a.txt", "text/plain; charset=utf-8"},
		{"a.mjs", "text/javascript; charset=utf-8"},
		{"a.wasm", "application/wasm"},
		{"a.webmanifest", "application/manifest+json"},
		{"a.avif", "image/avif"},
		{"a.woff2", "font/woff2"},
		{"A.JPG", "image/jpeg"},
		{"a.unheard-of", "application/octet-stream"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		scratch_write(formatted("tree/%s", cases[i].name), "x");

	struct server *server = server_start("");

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_contains(reply_header(fetch(server, formatted("/%s", cases[i].name)),
		                             "Content-Type"),
		                cases[i].type);
}
END_TEST

START_TEST(a_deploy_of_files_dated_in_the_past_is_served)
{
	scratch_write("tree/index.html", "old");
	scratch_write("tree/removed.html", "old");

	struct server *server = server_start("");
	const char *date = reply_header(expect_body(server, "/", "old"), "Last-Modified");

	expect_body(server, "/removed", "old");
	scratch_write("next.html", "new");
	scratch_set_mtime("next.html", time_wall() - DAY);
	shell("mv next.html tree/index.html; rm tree/removed.html");

	await_body(server, "/", "new");
	eventually(fetch(server, "/removed")->status == 404);
	expect_reply(fetch(server, "/", .headers = WORDS(formatted("If-Modified-Since: %s", date))),
	             200, "new");
}
END_TEST

SUITE(a_url_finds_its_file,
      a_directory_without_its_slash_redirects_keeping_the_query_and_naming_no_host,
      what_is_missing_gets_the_sites_404_page_and_no_listing, a_link_within_the_tree_is_followed,
      a_files_type_follows_its_name, a_deploy_of_files_dated_in_the_past_is_served)
