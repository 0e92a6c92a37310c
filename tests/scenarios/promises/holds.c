/* When `purge` returns, it holds. */
#include "core/base/cleanup.h"
#include "tests/support/observe.h"

START_TEST(when_purge_returns_it_holds_on_every_thread)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "threads: 4\n");
	struct visit *visits[16];

	for (size_t i = 0; i < COUNT_OF(visits); i++)
		visits[i] = visit_open(server->url);

	for (int round = 0; round < 10; round++) {
		const char *body = formatted("version %d", round);

		origin_set(origin, "/a", body);
		vpcache(server, "purge", "/a");
		for (size_t i = 0; i < COUNT_OF(visits); i++)
			visit_send(visits[i], "/a");
		for (size_t i = 0; i < COUNT_OF(visits); i++)
			expect_reply(visit_read(visits[i]), 200, body);
	}
}
END_TEST

START_TEST(a_purge_survives_a_restart)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/a", "old", "new");
	page_store(server, origin, "/b", "old", "new");
	vpcache(server, "purge", "/a");
	server_kill(server);
	server_restart(server);

	expect_cache(expect_body(server, "/a", "new"), "fwd=stale; stored; detail=purged");
	expect_cache(expect_body(server, "/b", "old"), "hit");
}
END_TEST

START_TEST(a_purge_needs_no_server)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/a", "old", "new");
	server_stop(server);
	vpcache(server, "purge-all");
	server_restart(server);
	expect_body(server, "/a", "new");
}
END_TEST

START_TEST(a_purge_that_cannot_be_synced_fails_loudly)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "", .faulty = true);

	page_store(server, origin, "/a", "old", "new");
	fault_start(FAULT_SYNC, "tree*", EIO);
	expect_contains(expect_exit(vpcache_try(server, "purge", "/a"), 1)->err, strerror(EIO));
	expect_contains(expect_exit(vpcache_try(server, "purge-all"), 1)->err, strerror(EIO));
}
END_TEST

START_TEST(purges_from_many_processes_at_once_all_hold)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");
	struct process *purges[16];
	AUTO(list_free) struct list ids = {0};

	for (size_t i = 0; i < COUNT_OF(purges); i++)
		page_store(server, origin, formatted("/%zu", i), "old", "new");
	page_store(server, origin, "/spared", "old", "new");

	for (size_t i = 0; i < COUNT_OF(purges); i++)
		purges[i] = vpcache_start(server, "purge", formatted("/%zu", i), "--json");
	for (size_t i = 0; i < COUNT_OF(purges); i++) {
		list_add_unique(&ids,
		                text_of(json_string_at(expect_exit(purges[i], 0)->json, "id")));
		expect_body(server, formatted("/%zu", i), "new");
	}
	ck_assert_uint_eq(list_count(&ids), COUNT_OF(purges));
	expect_body(server, "/spared", "old");
}
END_TEST

START_TEST(the_stamp_shows_the_latest_of_simultaneous_purges_of_a_new_tree)
{
	struct process *purges[12];
	const char *latest = "";

	settings_write(NULL, "exec: echo page\n");
	scratch_make_directory("tree");
	for (size_t i = 0; i < COUNT_OF(purges); i++)
		purges[i] = vpcache_start(NULL, "purge-all", "--json");
	for (size_t i = 0; i < COUNT_OF(purges); i++) {
		const char *at = json_string_at(expect_exit(purges[i], 0)->json, "at");

		latest = strcmp(at, latest) > 0 ? at : latest;
	}
	ck_assert_str_eq(scratch_read("tree/.render-stamp"), formatted("-\n%s\n", latest));
}
END_TEST

START_TEST(a_request_after_a_purge_never_joins_an_earlier_flight)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/price", "10");
	origin_hold(origin);
	struct visit *early = visit_start(server, "/price");
	origin_await_requests(origin, 1);

	origin_set(origin, "/price", "12");
	vpcache(server, "purge", "/price");
	struct visit *late = visit_start(server, "/price");
	visit_await_read(late);
	origin_release(origin);

	expect_reply(visit_finish(late), 200, "12");
	visit_finish(early);
	expect_cache(expect_body(server, "/price", "12"), "hit");
}
END_TEST

START_TEST(a_purge_holds_after_the_tree_was_deleted)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	for (int round = 0; round < 5; round++) {
		const char *body = formatted("version %d", round);

		fetch(server, "/a");
		shell("mv tree gone; rm -rf gone || rm -rf gone; mkdir -p tree");
		origin_set(origin, "/a", body);
		vpcache(server, "purge", "/a");
		expect_body(server, "/a", body);
	}
}
END_TEST

START_TEST(a_deleted_tree_is_made_again)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/", "old", "new");
	shell("mv tree gone; rm -rf gone || rm -rf gone");
	await_body(server, "/", "new");
	eventually(expect_body(server, "/", "new") && scratch_exists("tree/index.html"));
}
END_TEST

START_TEST(a_purge_holds_after_the_tree_was_swapped)
{
	shell("mkdir one two; ln -s one tree");

	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/a", "old", "new");
	shell("cp -a one/. two; ln -s two next; mv -T next tree");
	expect_status(server, "/a", 200);
	origin_set(origin, "/a", "newest");
	vpcache(server, "purge", "/a");
	expect_body(server, "/a", "newest");
}
END_TEST

SUITE(when_purge_returns_it_holds_on_every_thread, a_purge_survives_a_restart,
      a_purge_needs_no_server, a_purge_that_cannot_be_synced_fails_loudly,
      purges_from_many_processes_at_once_all_hold,
      the_stamp_shows_the_latest_of_simultaneous_purges_of_a_new_tree,
      a_request_after_a_purge_never_joins_an_earlier_flight,
      a_purge_holds_after_the_tree_was_deleted, a_deleted_tree_is_made_again,
      a_purge_holds_after_the_tree_was_swapped)
