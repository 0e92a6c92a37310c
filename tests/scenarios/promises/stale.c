/* Stale windows count from a fixed time. */
#include <stdlib.h>

#include "tests/support/observe.h"

#define WINDOWS "ttl: 1h\nstale-while-revalidate: 1h\nstale-if-error: 10h\n"

START_TEST(a_page_is_fresh_then_stale_then_expired)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, WINDOWS, .faulty = true);

	page_store(server, origin, "/a", "1", "2");
	clock_advance(50 * MINUTE);

	struct reply *fresh = expect_cache(expect_body(server, "/a", "1"), "hit");

	ck_assert_int_ge(strtol(reply_header(fresh, "Age"), NULL, 10), 50 * 60);

	clock_advance(20 * MINUTE);
	expect_cache(expect_body(server, "/a", "1"), "hit; detail=stale");
	await_body(server, "/a", "2");
	ck_assert_uint_eq(origin_requests(origin), 2);

	origin_set(origin, "/a", "3");
	clock_advance(130 * MINUTE);
	expect_cache(expect_body(server, "/a", "3"), "fwd=stale; stored; detail=expired");
}
END_TEST

START_TEST(a_soft_purge_sends_the_old_copy_and_refreshes_once)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/a", "old", "new");
	vpcache(server, "purge", "/a", "--soft");
	origin_hold(origin);
	for (int i = 0; i < 50; i++)
		expect_cache(expect_body(server, "/a", "old"), "hit; detail=stale");
	origin_await_requests(origin, 2);
	origin_release(origin);

	await_body(server, "/a", "new");
	ck_assert_uint_eq(origin_requests(origin), 2);
}
END_TEST

START_TEST(failed_refreshes_do_not_extend_the_windows)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, WINDOWS, .faulty = true);

	page_store(server, origin, "/a", "old", "");
	origin_set(origin, "/a", "broken", .status = 500);
	for (int hour = 1; hour <= 10; hour++) {
		clock_advance(HOUR);
		expect_contains(reply_header(expect_body(server, "/a", "old"), "Cache-Status"),
		                "detail=stale");
	}
	clock_advance(HOUR + MINUTE);
	expect_status(server, "/a", 503);
}
END_TEST

START_TEST(further_soft_purges_do_not_extend_the_windows)
{
	struct origin *origin = origin_start();
	struct server *server =
		server_before(origin, "ttl: forever\nstale-while-revalidate: 1h\n", .faulty = true);

	page_store(server, origin, "/a", "old", "new");
	clock_advance(3 * DAY);
	vpcache(server, "purge", "/a", "--soft");
	clock_advance(50 * MINUTE);
	ck_assert_str_eq(verdict_of(server, "/a"), "stale");

	vpcache(server, "purge", "/a", "--soft");
	vpcache(server, "purge-all", "--soft");
	clock_advance(20 * MINUTE);
	server_restart(server);
	expect_body(server, "/a", "new");
}
END_TEST

START_TEST(a_soft_purge_does_not_restart_the_window_of_an_expired_page)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, WINDOWS, .faulty = true);

	page_store(server, origin, "/a", "old", "new");
	clock_advance(3 * HOUR);
	vpcache(server, "purge", "/a", "--soft");
	expect_body(server, "/a", "new");
}
END_TEST

START_TEST(a_placed_page_expires_and_an_asset_does_not)
{
	scratch_write("tree/index.html", "placed");
	scratch_write("tree/site.css", "asset");

	struct origin *origin = origin_start();
	struct server *server = server_before(origin, WINDOWS, .faulty = true);

	origin_set(origin, "*", "rendered");
	expect_body(server, "/", "placed");
	clock_advance(3 * HOUR);
	expect_body(server, "/", "rendered");
	expect_body(server, "/site.css", "asset");
}
END_TEST

START_TEST(a_page_that_is_gone_does_not_return_when_the_source_fails)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, WINDOWS, .faulty = true);

	page_store(server, origin, "/a", "deleted post", "");
	origin_set(origin, "/a", "gone", .status = 404,
	           .headers = WORDS("Cache-Control: no-store"));
	clock_advance(3 * HOUR);
	expect_status(server, "/a", 404);
	origin_down(origin);
	expect_status(server, "/a", 503);
}
END_TEST

SUITE(a_page_is_fresh_then_stale_then_expired, a_soft_purge_sends_the_old_copy_and_refreshes_once,
      failed_refreshes_do_not_extend_the_windows, further_soft_purges_do_not_extend_the_windows,
      a_soft_purge_does_not_restart_the_window_of_an_expired_page,
      a_placed_page_expires_and_an_asset_does_not,
      a_page_that_is_gone_does_not_return_when_the_source_fails)
