/* Only whole, public pages are stored. */
#include "tests/support/observe.h"

START_TEST(a_cut_off_body_is_never_stored)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/sized", sample_page("cut", 4000), .cut_off = true);
	origin_set(origin, "/chunked", sample_page("cut", 4000), .cut_off = true, .chunked = true);
	expect_status(server, "/sized", 503);
	expect_status(server, "/chunked", 503);
	ck_assert_str_eq(verdict_of(server, "/sized"), "missing");
	ck_assert_str_eq(verdict_of(server, "/chunked"), "missing");
}
END_TEST

START_TEST(the_output_of_a_failed_command_is_never_stored)
{
	struct server *server = server_start("exec: echo half; exit 1\n");

	expect_lacks(expect_status(server, "/", 503)->body, "half");
	ck_assert(!scratch_exists("tree/index.html"));
}
END_TEST

START_TEST(a_private_page_is_never_stored)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "*", "PERSONAL");
	origin_set(origin, "/private", "PERSONAL", .headers = WORDS("Cache-Control: private"));
	origin_set(origin, "/no-store", "PERSONAL", .headers = WORDS("Cache-Control: no-store"));

	expect_body(server, "/private", "PERSONAL");
	expect_body(server, "/no-store", "PERSONAL");
	expect_reply(fetch(server, "/a", .headers = WORDS("Cookie: session=1")), 200, "PERSONAL");
	expect_reply(fetch(server, "/b", .headers = WORDS("Authorization: Basic YTpi")), 200,
	             "PERSONAL");
	shell("! grep -rs PERSONAL tree");
}
END_TEST

START_TEST(the_first_request_does_not_shape_what_is_stored)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "*", "0123456789");
	expect_reply(fetch(server, "/head", .method = "HEAD"), 200, "");
	expect_reply(fetch(server, "/range", .headers = WORDS("Range: bytes=2-3")), 206, "23");

	expect_cache(expect_body(server, "/head", "0123456789"), "hit");
	expect_cache(expect_body(server, "/range", "0123456789"), "hit");
}
END_TEST

START_TEST(a_miss_a_hit_and_a_hit_after_a_restart_carry_the_same_headers)
{
	static const char *const names[] = {"Content-Type",  "X-Frame-Options", "ETag",
	                                    "Last-Modified", "Cache-Control",   "Vary"};
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/feed/", sample_page("feed", 4000),
	           .headers = WORDS("Content-Type: application/rss+xml", "X-Frame-Options: DENY"));

	struct reply *miss = expect_header(fetch(server, "/feed/"), "X-Frame-Options", "DENY");
	struct reply *hit =
		expect_header(fetch(server, "/feed/"), "Content-Type", "application/rss+xml");

	server_restart(server);

	struct reply *later = expect_cache(fetch(server, "/feed/"), "hit");

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		expect_header(hit, names[i], reply_header(miss, names[i]));
		expect_header(later, names[i], reply_header(miss, names[i]));
	}
}
END_TEST

START_TEST(a_kill_at_any_step_of_a_publish_leaves_a_whole_page)
{
	static const char *const steps[] = {"tree/.vpcache/drafts/*", "tree/.vpcache/records/*",
	                                    "tree/index.html"};
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "", .faulty = true);

	page_store(server, origin, "/", sample_page("first", 50000), "");
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		const char *old = scratch_read("tree/index.html");
		const char *new = sample_page(steps[i], 50000);

		origin_set(origin, "/", new);
		vpcache(server, "purge-all");

		struct fault *step = fault_start(FAULT_WRITE, steps[i], FAULT_SLOW);

		visit_start(server, "/");
		fault_await_hits(step, 1);
		server_kill(server);
		fault_stop(step);
		ck_assert_str_eq(scratch_read("tree/index.html"), old);

		server_restart(server);
		expect_reply(fetch(server, "/", .headers = WORDS("Accept-Encoding: gzip")), 200,
		             new);
		expect_body(server, "/", new);
	}
}
END_TEST

START_TEST(if_storing_fails_the_visitor_still_gets_the_page)
{
	static const int codes[] = {ENOSPC, EROFS, EIO};
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "", .faulty = true);

	page_store(server, origin, "/kept", "old", "new");
	origin_set(origin, "/new*", "page");
	for (size_t i = 0; i < COUNT_OF(codes); i++) {
		struct fault *fault = fault_start(FAULT_WRITE, "tree*", codes[i]);
		struct reply *reply = expect_body(server, formatted("/new%zu", i), "page");

		expect_lacks(reply_header(reply, "Cache-Status"), "stored");
		expect_body(server, "/kept", "old");
		fault_stop(fault);
	}
	server_await_log(server, strerror(ENOSPC));
	ck_assert_int_ge(troubles_of(server, "store"), 3);
	expect_cache(fetch(server, "/new-room"), "fwd=uri-miss; stored");
}
END_TEST

START_TEST(a_server_starts_on_a_read_only_disk_and_keeps_its_purges)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "", .faulty = true);

	page_store(server, origin, "/kept", "old", "new");
	page_store(server, origin, "/purged", "old", "new");
	vpcache(server, "purge", "/purged");
	server_stop(server);

	fault_start(FAULT_WRITE, "tree*", EROFS);
	server_restart(server);
	expect_body(server, "/kept", "old");
	expect_body(server, "/purged", "new");
}
END_TEST

SUITE(a_cut_off_body_is_never_stored, the_output_of_a_failed_command_is_never_stored,
      a_private_page_is_never_stored, the_first_request_does_not_shape_what_is_stored,
      a_miss_a_hit_and_a_hit_after_a_restart_carry_the_same_headers,
      a_kill_at_any_step_of_a_publish_leaves_a_whole_page,
      if_storing_fails_the_visitor_still_gets_the_page,
      a_server_starts_on_a_read_only_disk_and_keeps_its_purges)
