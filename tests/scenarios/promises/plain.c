/* With no source, vpcache is a plain file server. */
#include "tests/support/observe.h"

#define LISTING "find tree -printf '%%p %%T@ %%C@\\n' | sort"

START_TEST(with_no_source_serve_writes_nothing)
{
	scratch_write("tree/index.html", sample_page("home", 4000));

	const char *before = shell(LISTING)->out;
	struct fault *read_only = fault_start(FAULT_WRITE, "tree*", EROFS);
	struct server *server = server_start("", .faulty = true);

	expect_reply(fetch(server, "/", .headers = WORDS("Accept-Encoding: br")), 200, NULL);
	expect_status(server, "/missing", 404);
	server_stop(server);

	ck_assert_uint_eq(read_only->hits, 0);
	ck_assert_str_eq(shell(LISTING)->out, before);
}
END_TEST

START_TEST(a_purge_takes_no_file_out_of_service_and_says_so)
{
	scratch_write("tree/index.html", "home");

	struct server *server = server_start("ttl: 1ms\n");
	json_t *purge = vpcache(server, "purge-all", "--json")->json;

	expect_contains(json_string_at(purge, "warnings.0"), "source");
	expect_cache(expect_body(server, "/", "home"), "hit");
}
END_TEST

START_TEST(a_deploy_and_a_purge_show_at_once)
{
	scratch_write("tree/index.html", "version 0");

	struct server *server = server_start("");

	for (int round = 1; round < 10; round++) {
		expect_status(server, "/", 200);
		scratch_write("tree/index.html", formatted("version %d", round));
		vpcache(server, "purge-all");
		expect_body(server, "/", formatted("version %d", round));
	}
}
END_TEST

START_TEST(a_slow_read_is_awaited)
{
	scratch_write("tree/index.html", "home");

	struct server *server = server_start("disk-timeout: 1ms\n", .faulty = true);
	struct fault *slow = fault_start(FAULT_READ, "tree/index.html", FAULT_SLOW);
	struct visit *visit = visit_start(server, "/");

	fault_await_hits(slow, 1);
	time_sleep(100 * MILLISECOND); /* nothing is to happen, so there is no event */
	fault_stop(slow);
	expect_reply(visit_finish(visit), 200, "home");
}
END_TEST

START_TEST(an_io_error_is_503)
{
	scratch_write("tree/index.html", "home");

	struct server *server = server_start("", .faulty = true);
	struct fault *broken = fault_start(FAULT_READ, "tree/index.html", EIO);

	expect_status(server, "/", 503);
	fault_stop(broken);
	expect_body(server, "/", "home");
}
END_TEST

START_TEST(a_record_that_does_not_match_is_ignored)
{
	struct server *server = server_start("exec: echo rendered\n");

	expect_body(server, "/", "rendered\n");
	server_stop(server);
	scratch_write("tree/index.html", "generated");
	expect_body(server_start(""), "/", "generated");
}
END_TEST

START_TEST(a_rewrite_in_place_with_a_pinned_mtime_leaves_no_old_bytes_or_etag)
{
	static const size_t sizes[] = {4000, 600 * KIB};

	scratch_make_directory("tree");

	struct server *server = server_start("");

	for (size_t round = 0; round < 10; round++) {
		const char *page = sample_page(formatted("%zu", round), sizes[round / 5]);
		const char *old_tag = reply_header(fetch(server, "/"), "ETag");

		scratch_write("tree/index.html", page);
		scratch_set_mtime("tree/index.html", SECOND);
		await_body(server, "/", page);

		const char *condition = formatted("If-None-Match: %s", old_tag ? old_tag : "\"\"");

		eventually(fetch(server, "/", .headers = WORDS(condition))->status == 200);
		eventually(strcmp(fetch(server, "/", .headers = WORDS("Accept-Encoding: br"))->body,
		                  page) == 0);
	}
}
END_TEST

START_TEST(a_file_truncated_while_it_is_sent_does_no_harm)
{
	shell("mkdir tree; truncate -s 200M tree/film.mp4");

	/* libmicrohttpd waits for the missing bytes until the connection counts as idle. */
	struct server *server = server_start("threads: 1\nidle-timeout: 2s\n");
	struct visit *visit = visit_start(server, "/film.mp4");
	struct reply *reply = visit_read_head(visit);

	scratch_write("tree/film.mp4", "short");
	ck_assert(visit_read_body(visit, reply)->cut_off);
	await_body(server, "/film.mp4", "short");
}
END_TEST

START_TEST(a_swapped_or_deleted_tree_is_followed)
{
	scratch_write("one/index.html", "one");
	scratch_write("two/index.html", "two");
	shell("ln -s one tree");

	struct server *server = server_start("");

	expect_body(server, "/", "one");
	shell("ln -s two next; mv -T next tree");
	await_body(server, "/", "two");

	shell("rm -r two");
	eventually(fetch(server, "/")->status != 200);
	scratch_write("two/index.html", "three");
	await_body(server, "/", "three");
}
END_TEST

SUITE(with_no_source_serve_writes_nothing, a_purge_takes_no_file_out_of_service_and_says_so,
      a_deploy_and_a_purge_show_at_once, a_slow_read_is_awaited, an_io_error_is_503,
      a_record_that_does_not_match_is_ignored,
      a_rewrite_in_place_with_a_pinned_mtime_leaves_no_old_bytes_or_etag,
      a_file_truncated_while_it_is_sent_does_no_harm, a_swapped_or_deleted_tree_is_followed)
