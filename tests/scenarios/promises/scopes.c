/* A purge touches no page, and the latest that covers a page wins. */
#include "tests/support/observe.h"

START_TEST(a_purge_touches_no_page)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/", "old", "new");
	page_store(server, origin, "/posts/a", "old", "new");
	page_store(server, origin, "/posts/?page=2", "old", "new");
	server_stop(server);

	struct process *watch = process_start(
		"inotifywait", .arguments = WORDS("-mr", "--format", "%w%f %e", "tree"));

	/* Events come in order, so the markers enclose those of the purges. */
	process_await_err(watch, "Watches established");
	scratch_write("tree/start", "");
	vpcache(server, "purge-all");
	vpcache(server, "purge", "--prefix", "/posts", "--tag", "bread");
	scratch_write("tree/end", "");
	process_await_out(watch, "tree/end");

	const char *events = strstr(process_out(watch), "tree/start");

	expect_contains(events, ".render-stamp");
	expect_lacks(events, "index.html");
	expect_lacks(events, "tree/posts");
	expect_lacks(events, ".vpcache/records");
	expect_lacks(events, ".vpcache/pages");
}
END_TEST

START_TEST(the_latest_covering_purge_wins_and_not_the_most_specific)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	vpcache(server, "purge", "/posts/a");
	page_store(server, origin, "/posts/a", "1", "2");
	vpcache(server, "purge", "--prefix", "/posts");
	expect_body(server, "/posts/a", "2");

	origin_set(origin, "/posts/a", "3");
	vpcache(server, "purge-all");
	expect_body(server, "/posts/a", "3");
	expect_cache(fetch(server, "/posts/a"), "hit");
}
END_TEST

START_TEST(a_later_soft_purge_does_not_soften_a_hard_one)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/a", "wrong", "right");
	vpcache(server, "purge-all");
	vpcache(server, "purge", "/a", "--soft");
	vpcache(server, "purge-all", "--soft");
	expect_body(server, "/a", "right");
}
END_TEST

START_TEST(a_purge_covers_its_scope_and_no_more)
{
	static const struct {
		const char *path;
		const char *body;
	} pages[] = {
		{"/", "new"},         {"/?page=2", "new"},  {"/about", "old"},
		{"/blog", "new"},     {"/blog/", "new"},    {"/blog/x", "new"},
		{"/blogroll", "old"}, {"/shop?p=1", "new"}, {"/shop?p=2", "old"},
		{"/shop", "old"},
	};
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	for (size_t i = 0; i < COUNT_OF(pages); i++)
		page_store(server, origin, pages[i].path, "old", "new");
	vpcache(server, "purge", "/", "/shop?p=1", "--prefix", "/blog");
	for (size_t i = 0; i < COUNT_OF(pages); i++)
		ck_assert_msg(strcmp(body_at(server, pages[i].path), pages[i].body) == 0, "%s",
		              pages[i].path);
}
END_TEST

START_TEST(a_purge_of_any_url_that_reaches_a_placed_page_covers_it)
{
	scratch_write("tree/posts/index.html", "placed");
	scratch_write("tree/logo.png", "asset");

	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "*", "rendered");
	expect_body(server, "/posts/", "placed");
	vpcache(server, "purge", "/posts/index.html");
	expect_body(server, "/posts/", "rendered");
	ck_assert_str_eq(scratch_read("tree/posts/index.html"), "rendered");

	vpcache(server, "purge-all");
	expect_body(server, "/logo.png", "asset");
}
END_TEST

SUITE(a_purge_touches_no_page, the_latest_covering_purge_wins_and_not_the_most_specific,
      a_later_soft_purge_does_not_soften_a_hard_one, a_purge_covers_its_scope_and_no_more,
      a_purge_of_any_url_that_reaches_a_placed_page_covers_it)
