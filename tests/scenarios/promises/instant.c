/* A page's instant is when its render began, before it read its inputs. */
#include "tests/support/observe.h"

START_TEST(purge_during_a_render_is_not_lost)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/price", "10");
	origin_hold(origin);
	struct visit *early = visit_start(server, "/price");
	origin_await_requests(origin, 1);

	origin_set(origin, "/price", "12");
	vpcache(server, "purge-all");
	origin_release(origin);
	visit_finish(early);

	expect_body(server, "/price", "12");
}
END_TEST

START_TEST(a_tag_purged_before_the_page_is_known_to_have_it_is_not_lost)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/price", "10", .headers = WORDS("Cache-Tag: prices"));
	origin_hold(origin);
	struct visit *early = visit_start(server, "/price");
	origin_await_requests(origin, 1);

	origin_set(origin, "/price", "12");
	vpcache(server, "purge", "--tag", "prices");
	struct visit *late = visit_start(server, "/price");
	visit_await_read(late);
	origin_release(origin);

	expect_reply(visit_finish(late), 200, "12");
	visit_finish(early);
	server_restart(server);
	expect_body(server, "/price", "12");
}
END_TEST

START_TEST(a_pages_instant_is_when_its_render_began)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");
	int64_t before_ns = time_wall();

	origin_set(origin, "/", "home");
	origin_hold(origin);
	struct visit *visit = visit_start(server, "/");
	origin_await_requests(origin, 1);

	int64_t asked_ns = time_wall();

	/* Lets the kernel's coarse clock pass that moment, so that its own mtime would be later. */
	do
		scratch_write("tick", "x");
	while (scratch_identity("tick").modified_ns <= asked_ns);
	origin_release(origin);
	visit_finish(visit);

	ck_assert_int_ge(scratch_identity("tree/index.html").modified_ns, before_ns);
	ck_assert_int_le(scratch_identity("tree/index.html").modified_ns, asked_ns);
}
END_TEST

START_TEST(each_round_of_change_purge_and_request_costs_one_render)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	for (size_t round = 1; round <= 100; round++) {
		const char *body = formatted("version %zu", round);

		origin_set(origin, "/a", body);
		vpcache(server, "purge-all");
		expect_body(server, "/a", body);
		expect_cache(expect_body(server, "/a", body), "hit");
		ck_assert_uint_eq(origin_requests(origin), round);
	}
}
END_TEST

START_TEST(a_render_takes_its_instant_first_and_reads_its_inputs_after)
{
	shell("mkfifo gate; echo old > input");

	struct server *server =
		server_start("exec: cat input; if [ -p gate ]; then touch read; cat gate; fi\n");
	struct visit *early = visit_start(server, "/");

	eventually(scratch_exists("read"));
	scratch_write("input", "new\n");
	vpcache(server, "purge", "/");
	shell(": > gate; rm gate");
	visit_finish(early);

	expect_body(server, "/", "new\n");
}
END_TEST

START_TEST(a_render_that_waited_in_the_queue_is_dated_from_its_start)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "render-jobs: 1\n");

	origin_set(origin, "*", "old");
	origin_hold(origin);
	struct visit *running = visit_start(server, "/running");
	origin_await_requests(origin, 1);
	struct visit *queued = visit_start(server, "/queued");
	visit_await_read(queued);

	origin_set(origin, "*", "new");
	vpcache(server, "purge-all");
	origin_release(origin);
	visit_finish(running);

	expect_reply(visit_finish(queued), 200, "new");
	expect_cache(fetch(server, "/queued"), "hit");
}
END_TEST

SUITE(purge_during_a_render_is_not_lost,
      a_tag_purged_before_the_page_is_known_to_have_it_is_not_lost,
      a_pages_instant_is_when_its_render_began,
      each_round_of_change_purge_and_request_costs_one_render,
      a_render_takes_its_instant_first_and_reads_its_inputs_after,
      a_render_that_waited_in_the_queue_is_dated_from_its_start)
