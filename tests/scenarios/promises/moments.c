/* A purge holds, and its pages are never sent, when it falls between two steps of a flight. */
#include "tests/support/observe.h"

/* Its page has always expired, and the origin's validator never notices a change. */
static struct server *server_with_a_page_to_revalidate(struct origin *origin)
{
	struct server *server = server_before(origin, "render-jobs: 1\n", .faulty = true);

	origin_set(origin, "/a", "wrong",
	           .headers = WORDS("Cache-Control: no-cache", "ETag: \"same\""));
	vpcache(server, "purge", "/other");
	expect_body(server, "/a", "wrong");
	origin_set(origin, "/a", "right");
	return server;
}

static bool was_asked_with_validators(struct origin *origin)
{
	return fields_get(&origin_request(origin, -1)->headers, "If-None-Match");
}

START_TEST(a_flight_that_was_queued_before_the_purge_asks_without_validators)
{
	struct origin *origin = origin_start();
	struct server *server = server_with_a_page_to_revalidate(origin);

	origin_hold(origin);
	struct visit *ahead = visit_start(server, "/ahead");
	origin_await_requests(origin, 2);
	struct visit *queued = visit_start(server, "/a");
	visit_await_read(queued);

	vpcache(server, "purge", "/a");
	origin_release(origin);
	visit_finish(ahead);
	expect_reply(visit_finish(queued), 200, "right");
	ck_assert(!was_asked_with_validators(origin));
}
END_TEST

/* The purge has its instant, so this render will count as later; but nobody has been told yet. */
START_TEST(a_flight_that_begins_while_a_purge_is_synced_asks_without_validators)
{
	struct origin *origin = origin_start();
	struct server *server = server_with_a_page_to_revalidate(origin);
	struct fault *slow = fault_start(FAULT_SYNC, "tree/.vpcache/ledger", FAULT_SLOW);
	struct process *purge = vpcache_start(server, "purge", "/a");

	fault_await_hits(slow, 1);
	expect_body(server, "/a", "right");
	fault_stop(slow);
	expect_exit(purge, 0);
	ck_assert(!was_asked_with_validators(origin));
}
END_TEST

START_TEST(a_page_that_is_purged_while_it_is_read_is_not_sent_to_a_later_request)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "", .faulty = true);

	page_store(server, origin, "/a", "wrong", "right");
	server_restart(server);

	struct fault *slow = fault_start(FAULT_READ, "tree/a.html", FAULT_SLOW);
	struct visit *early = visit_start(server, "/a");

	fault_await_hits(slow, 1);
	vpcache(server, "purge", "/a");
	struct visit *late = visit_start(server, "/a");
	visit_await_read(late);
	fault_stop(slow);

	expect_reply(visit_finish(late), 200, "right");
	expect_reply(visit_finish(early), 200, "right");
}
END_TEST

SUITE(a_flight_that_was_queued_before_the_purge_asks_without_validators,
      a_flight_that_begins_while_a_purge_is_synced_asks_without_validators,
      a_page_that_is_purged_while_it_is_read_is_not_sent_to_a_later_request)
