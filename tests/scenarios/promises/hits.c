/* A hit never waits. Each server here has one event loop. */
#include "tests/support/observe.h"

START_TEST(a_hit_never_waits_for_the_source)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "threads: 1\nrender-jobs: 1\n");

	page_store(server, origin, "/cold", "old", "new");
	server_restart(server);
	page_store(server, origin, "/hot", "old", "new");

	origin_hold(origin);
	struct visit *waiting = visit_start(server, "/missing");
	origin_await_requests(origin, 3);

	expect_body(server, "/hot", "old");
	expect_body(server, "/cold", "old");
	ck_assert(!visit_answered(waiting));
}
END_TEST

static void expect_hits_beside_a_slow(enum fault_kind kind)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "threads: 1\n", .faulty = true);

	page_store(server, origin, "/slow", "stored", "");
	page_store(server, origin, "/cold", "stored", "");
	server_restart(server);
	page_store(server, origin, "/hot", "stored", "");

	struct fault *slow = fault_start(kind, "tree/slow.html", FAULT_SLOW);
	struct visit *waiting[40];

	for (size_t i = 0; i < COUNT_OF(waiting); i++)
		waiting[i] = visit_start(server, "/slow");
	fault_await_hits(slow, 1);
	expect_body(server, "/hot", "stored");
	expect_body(server, "/cold", "stored");
	ck_assert(!visit_answered(waiting[0]));

	fault_stop(slow);
	for (size_t i = 0; i < COUNT_OF(waiting); i++)
		expect_reply(visit_finish(waiting[i]), 200, "stored");
}

START_TEST(a_hit_never_waits_for_another_pages_read)
{
	expect_hits_beside_a_slow(FAULT_READ);
}
END_TEST

START_TEST(a_hit_never_waits_for_another_pages_look_up)
{
	expect_hits_beside_a_slow(FAULT_OPEN);
}
END_TEST

START_TEST(a_hit_never_waits_for_another_pages_publish)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "threads: 1\n", .faulty = true);

	page_store(server, origin, "/cold", "stored", "");
	server_restart(server);
	origin_set(origin, "/slow", "page");

	struct fault *slow = fault_start(FAULT_WRITE, "tree/slow.html", FAULT_SLOW);
	struct visit *waiting = visit_start(server, "/slow");

	fault_await_hits(slow, 1);
	expect_body(server, "/cold", "stored");
	fault_stop(slow);
	expect_reply(visit_finish(waiting), 200, "page");
}
END_TEST

START_TEST(a_hit_never_waits_for_a_visitor_who_does_not_read)
{
	scratch_write("tree/index.html", "home");
	shell("truncate -s 200M tree/film.mp4");

	struct server *server = server_start("threads: 1\n");
	struct visit *idle = visit_start(server, "/film.mp4");

	ck_assert_int_eq(visit_read_head(idle)->status, 200);
	expect_body(server, "/", "home");
	visit_close(idle);
}
END_TEST

SUITE(a_hit_never_waits_for_the_source, a_hit_never_waits_for_another_pages_read,
      a_hit_never_waits_for_another_pages_look_up, a_hit_never_waits_for_another_pages_publish,
      a_hit_never_waits_for_a_visitor_who_does_not_read)
