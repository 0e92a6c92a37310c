/* One render per page at a time, within one limit on jobs and rate. */
#include "core/base/cleanup.h"
#include "tests/support/observe.h"

/* Starts the visits, and waits until the server has read the last. */
static void crowd_start(struct server *server, struct visit **visits, size_t count, bool one_page)
{
	for (size_t i = 0; i < count; i++)
		visits[i] = visit_start(server, formatted("/%zu", one_page ? 0 : i));
	visit_await_read(visits[count - 1]);
}

START_TEST(five_hundred_requests_cost_one_render)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");
	struct visit *visits[500];
	size_t collapsed = 0;

	origin_set(origin, "*", "page");
	origin_hold(origin);
	crowd_start(server, visits, COUNT_OF(visits), true);
	origin_release(origin);

	for (size_t i = 0; i < COUNT_OF(visits); i++) {
		struct reply *reply = expect_reply(visit_finish(visits[i]), 200, "page");

		collapsed += count_of(reply_header(reply, "Cache-Status"), "collapsed");
	}
	ck_assert_uint_eq(origin_requests(origin), 1);
	ck_assert_uint_gt(collapsed, 0);
	ck_assert_uint_lt(collapsed, COUNT_OF(visits));
}
END_TEST

START_TEST(renders_keep_to_the_limit_on_jobs)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "render-jobs: 3\n");
	struct visit *visits[30];

	origin_set(origin, "*", "page");
	origin_hold(origin);
	crowd_start(server, visits, COUNT_OF(visits), false);
	origin_await_requests(origin, 3);
	origin_release(origin);

	for (size_t i = 0; i < COUNT_OF(visits); i++)
		expect_reply(visit_finish(visits[i]), 200, "page");
	ck_assert_uint_eq(origin_peak(origin), 3);
}
END_TEST

START_TEST(visitors_and_the_warmer_share_the_limit_on_rate)
{
	struct origin *origin = origin_start();
	struct server *server =
		server_before(origin, "render-rate: 10\nwarm-rate: 1000\nwarm-jobs: 4\n");
	struct visit *visits[10];
	int64_t start_ns = time_steady();

	origin_set(origin, "*", "page");

	struct process *warm = vpcache_start(server, "warm", "/a", "/b", "/c", "/d", "/e", "/f");

	crowd_start(server, visits, COUNT_OF(visits), false);
	for (size_t i = 0; i < COUNT_OF(visits); i++)
		expect_reply(visit_finish(visits[i]), 200, "page");
	expect_exit(warm, 0);

	/* A loaded machine only makes the eleventh later. */
	ck_assert_uint_eq(origin_requests(origin), 16);
	ck_assert_int_ge(origin_request(origin, 10)->arrived_ns - start_ns, SECOND);
}
END_TEST

static void give_cookie(const struct origin_request *request, struct origin_answer *answer,
                        void *count)
{
	(void)request;
	answer->body = "PERSONAL";
	answer->headers = origin_headers(formatted("Set-Cookie: visitor=%d", ++*(int *)count));
}

START_TEST(a_response_that_may_not_be_stored_is_never_handed_to_a_waiter)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");
	AUTO(list_free) struct list cookies = {0};
	struct visit *visits[20];
	static int count;

	origin_handle(origin, give_cookie, &count);
	origin_hold(origin);
	crowd_start(server, visits, COUNT_OF(visits), true);
	origin_release(origin);

	for (size_t i = 0; i < COUNT_OF(visits); i++) {
		struct reply *reply = expect_reply(visit_finish(visits[i]), 200, "PERSONAL");

		list_add_unique(&cookies, text_of(reply_header(reply, "Set-Cookie")));
	}
	ck_assert_uint_eq(list_count(&cookies), COUNT_OF(visits));
	shell("! grep -rs -e PERSONAL -e visitor= tree");
}
END_TEST

START_TEST(requests_for_a_page_that_may_not_be_stored_do_not_queue_behind_each_other)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "render-jobs: 2\n");
	struct visit *visits[8];

	origin_set(origin, "*", "personal", .headers = WORDS("Cache-Control: private"));
	expect_body(server, "/0", "personal");

	origin_hold(origin);
	crowd_start(server, visits, COUNT_OF(visits), true);
	origin_await_requests(origin, 1 + COUNT_OF(visits));
	origin_release(origin);
	for (size_t i = 0; i < COUNT_OF(visits); i++)
		expect_reply(visit_finish(visits[i]), 200, "personal");
}
END_TEST

START_TEST(a_render_outlives_its_first_visitor)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/", "page");
	origin_hold(origin);
	struct visit *impatient = visit_start(server, "/");
	origin_await_requests(origin, 1);
	visit_close(impatient);
	origin_release(origin);

	eventually(scratch_exists("tree/index.html"));
	expect_body(server, "/", "page");
	ck_assert_uint_eq(origin_requests(origin), 1);
}
END_TEST

START_TEST(a_second_server_may_not_render_for_the_same_tree)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	expect_contains(expect_exit(vpcache_try(server, "serve"), 1)->err, "tree");
}
END_TEST

SUITE(five_hundred_requests_cost_one_render, renders_keep_to_the_limit_on_jobs,
      visitors_and_the_warmer_share_the_limit_on_rate,
      a_response_that_may_not_be_stored_is_never_handed_to_a_waiter,
      requests_for_a_page_that_may_not_be_stored_do_not_queue_behind_each_other,
      a_render_outlives_its_first_visitor, a_second_server_may_not_render_for_the_same_tree)
