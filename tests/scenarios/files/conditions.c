/* Validators and preconditions (RFC 9110 8.8 and 13). */
#include "tests/support/observe.h"

#define LONG_AGO "Mon, 01 Jan 2001 00:00:00 GMT"

static struct server *server_with_page(void)
{
	scratch_write("tree/index.html", "0123456789");
	return server_start("");
}

START_TEST(head_is_get_without_the_body)
{
	struct server *server = server_with_page();
	struct visit *visit = visit_open(server->url);

	visit_send(visit, "/", .method = "HEAD");
	struct reply *head = expect_header(visit_read(visit), "Content-Length", "10");
	visit_send(visit, "/");
	struct reply *get = expect_reply(visit_read(visit), 200, "0123456789");

	expect_header(head, "ETag", reply_header(get, "ETag"));
	expect_header(head, "Content-Type", "text/html; charset=utf-8");
	expect_header(get, "Cache-Control", "public, max-age=0");
	expect_header(get, "Accept-Ranges", "bytes");
	expect_cache(get, "hit");
}
END_TEST

START_TEST(preconditions_are_weighed_in_the_order_of_the_standard)
{
	struct server *server = server_with_page();
	struct reply *page = fetch(server, "/");
	const char *tag = reply_header(page, "ETag");
	const char *date = reply_header(page, "Last-Modified");
	const struct {
		int status;
		const char *first;
		const char *second;
	} cases[] = {
		{304, formatted("If-None-Match: %s", tag), NULL},
		{304, formatted("if-none-match: \"x\", W/%s ", tag), NULL},
		{304, "If-None-Match: \"x\"", formatted("If-None-Match: %s", tag)},
		{304, "If-None-Match: *", NULL},
		{200, "If-None-Match: \"x\"", formatted("If-Modified-Since: %s", date)},
		{304, formatted("If-Modified-Since: %s", date), NULL},
		{200, "If-Modified-Since: " LONG_AGO, NULL},
		{200, "If-Modified-Since: yesterday", NULL},
		{200, formatted("If-Match: %s", tag), "If-Unmodified-Since: " LONG_AGO},
		{200, "If-Match: *", NULL},
		{412, formatted("If-Match: W/%s", tag), NULL},
		{412, "If-Match: \"x\"", formatted("If-None-Match: %s", tag)},
		{412, "If-Unmodified-Since: " LONG_AGO, NULL},
		{200, formatted("If-Unmodified-Since: %s", date), NULL},
		{304, formatted("If-None-Match: %s", tag), "Range: bytes=0-1"},
		{206, formatted("If-Range: %s", tag), "Range: bytes=0-1"},
		{200, formatted("If-Range: W/%s", tag), "Range: bytes=0-1"},
		{200, "If-Range: \"x\"", "Range: bytes=0-1"},
		{200, "If-Range: " LONG_AGO, "Range: bytes=0-1"},
	};
	struct visit *visit = visit_open(server->url);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		visit_send(visit, "/", .headers = WORDS(cases[i].first, cases[i].second));

		struct reply *reply = visit_read(visit);

		ck_assert_msg(reply->status == cases[i].status, "%d for %s", reply->status,
		              cases[i].first);
		if (reply->status == 304)
			expect_header(expect_header(reply, "ETag", tag), "Cache-Control",
			              "public, max-age=0");
	}
}
END_TEST

START_TEST(a_missing_page_ignores_conditions_and_ranges)
{
	scratch_write("tree/404.html", "not here");

	struct server *server = server_start("");

	expect_reply(fetch(server, "/a", .headers = WORDS("If-None-Match: *")), 404, "not here");
	expect_reply(fetch(server, "/a", .headers = WORDS("Range: bytes=0-1")), 404, "not here");
}
END_TEST

START_TEST(an_etag_follows_the_content_and_not_the_file)
{
	scratch_write("tree/a.txt", "same");
	scratch_write("tree/b.txt", "same");
	scratch_write("tree/c.txt", "else");
	scratch_set_mtime("tree/a.txt", SECOND);
	scratch_set_mtime("tree/c.txt", SECOND);

	struct server *server = server_start("");
	const char *tag = reply_header(fetch(server, "/a.txt"), "ETag");

	expect_header(fetch(server, "/b.txt"), "ETag", tag);
	ck_assert_str_ne(reply_header(fetch(server, "/c.txt"), "ETag"), tag);
}
END_TEST

START_TEST(a_304_is_only_for_bytes_that_the_client_has)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/", "first", .headers = WORDS("ETag: \"pinned\""));

	struct reply *first = fetch(server, "/");
	const char *by_tag = formatted("If-None-Match: %s", reply_header(first, "ETag"));
	const char *by_date =
		formatted("If-Modified-Since: %s", reply_header(first, "Last-Modified"));

	vpcache(server, "purge-all");
	expect_reply(fetch(server, "/", .headers = WORDS(by_tag)), 304, "");

	origin_set(origin, "/", "other", .headers = WORDS("ETag: \"pinned\""));
	vpcache(server, "purge-all");
	expect_reply(fetch(server, "/", .headers = WORDS(by_tag)), 200, "other");
	expect_reply(fetch(server, "/", .headers = WORDS(by_date)), 200, "other");
}
END_TEST

SUITE(head_is_get_without_the_body, preconditions_are_weighed_in_the_order_of_the_standard,
      a_missing_page_ignores_conditions_and_ranges, an_etag_follows_the_content_and_not_the_file,
      a_304_is_only_for_bytes_that_the_client_has)
