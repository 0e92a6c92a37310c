/* Damage to a page heals, and trouble deletes nothing. */
#include "tests/support/observe.h"

#define RECORD "tree/.vpcache/records/*/*"

START_TEST(a_damaged_page_is_a_miss_and_is_overwritten)
{
	static const char *const harms[] = {
		": > tree/index.html",
		"echo more >> tree/index.html",
		"touch -r tree/index.html t; printf X 1<> tree/index.html; touch -r t "
		"tree/index.html",
		"truncate -s 0 " RECORD,
		"truncate -s 40 " RECORD,
		"printf XXXX | dd bs=1 seek=30 conv=notrunc of=$(echo " RECORD ")",
	};
	const char *page = sample_page("sound", 4000);
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/", page, page);
	for (size_t i = 0; i < COUNT_OF(harms); i++) {
		server_stop(server);
		shell("%s", harms[i]);
		server_restart(server);

		expect_cache(expect_body(server, "/", page), "fwd=stale; stored; detail=damaged");
		expect_cache(fetch(server, "/"), "hit");
		ck_assert_str_eq(scratch_read("tree/index.html"), page);
	}
	ck_assert_int_ge(troubles_of(server, "damage"), 1);
}
END_TEST

START_TEST(a_damaged_compressed_body_is_never_sent)
{
	const char *page = sample_page("sound", 40000);
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/", page, page);
	server_stop(server);

	const char *record = scratch_find(RECORD);
	struct text bytes = scratch_read_bytes(record);

	memset((char *)bytes.data + bytes.size - 40, 'X', 20);
	scratch_write_bytes(record, bytes);
	server_restart(server);
	expect_reply(fetch(server, "/", .headers = WORDS("Accept-Encoding: br")), 200, page);
	expect_reply(fetch(server, "/", .headers = WORDS("Accept-Encoding: gzip")), 200, page);
}
END_TEST

static void expect_trouble_leaves_the_page(enum fault_kind kind, const char *pattern, int code)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "disk-timeout: 100ms\n", .faulty = true);

	page_store(server, origin, "/", "stored", "rendered");
	server_restart(server);

	struct file_identity before = scratch_identity("tree/index.html");
	struct fault *fault = fault_start(kind, pattern, code);

	expect_body(server, "/", "rendered");
	fault_stop(fault);
	ck_assert_int_ge(troubles_of(server, code == FAULT_SLOW ? "slow-read" : "read"), 1);
	server_stop(server);

	struct file_identity after = scratch_identity("tree/index.html");

	ck_assert(file_identity_equal(&before, &after));
	ck_assert_uint_eq(origin_requests(origin), 2);
	ck_assert_str_eq(verdict_of(server, "/"), "fresh");
}

START_TEST(an_error_on_reading_a_body_is_a_miss_that_leaves_the_page_alone)
{
	expect_trouble_leaves_the_page(FAULT_READ, "tree/index.html", EIO);
}
END_TEST

START_TEST(an_error_on_opening_a_record_is_a_miss_that_leaves_the_page_alone)
{
	expect_trouble_leaves_the_page(FAULT_OPEN, RECORD, EIO);
}
END_TEST

START_TEST(a_slow_read_is_a_miss_that_leaves_the_page_alone)
{
	expect_trouble_leaves_the_page(FAULT_READ, "tree/index.html", FAULT_SLOW);
}
END_TEST

START_TEST(a_kind_of_trouble_is_counted_each_time_but_not_logged_each_time)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "", .faulty = true);

	for (int i = 0; i < 30; i++)
		page_store(server, origin, formatted("/%d", i), "stored", "rendered");
	server_restart(server);
	fault_start(FAULT_READ, "tree/*.html", EIO);
	for (int i = 0; i < 30; i++)
		expect_body(server, formatted("/%d", i), "rendered");

	ck_assert_int_ge(troubles_of(server, "read"), 30);
	server_await_log(server, strerror(EIO));
	ck_assert_uint_lt(count_of(server_log(server), strerror(EIO)), 15);
}
END_TEST

SUITE(a_damaged_page_is_a_miss_and_is_overwritten, a_damaged_compressed_body_is_never_sent,
      an_error_on_reading_a_body_is_a_miss_that_leaves_the_page_alone,
      an_error_on_opening_a_record_is_a_miss_that_leaves_the_page_alone,
      a_slow_read_is_a_miss_that_leaves_the_page_alone,
      a_kind_of_trouble_is_counted_each_time_but_not_logged_each_time)
