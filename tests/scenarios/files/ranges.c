/* Byte ranges (RFC 9110 14), and files too large to read first. */
#include <stdlib.h>

#include "tests/support/observe.h"

START_TEST(a_range_is_cut_from_the_page)
{
	static const struct {
		const char *range;
		int status;
		const char *body;
		const char *content_range;
	} cases[] = {
		{"bytes=0-0", 206, "0", "bytes 0-0/10"},
		{"bytes=2-4", 206, "234", "bytes 2-4/10"},
		{"bytes=7-", 206, "789", "bytes 7-9/10"},
		{"bytes=-2", 206, "89", "bytes 8-9/10"},
		{"bytes=9-999", 206, "9", "bytes 9-9/10"},
		{"bytes=10-", 416, NULL, "bytes */10"},
		{"bytes=-0", 416, NULL, "bytes */10"},
		{"lines=1-2", 200, "0123456789", NULL},
	};

	scratch_write("tree/digits.txt", "0123456789");

	struct visit *visit = visit_open(server_start("")->url);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		visit_send(visit, "/digits.txt",
		           .headers = WORDS(formatted("Range: %s", cases[i].range)));
		expect_header(expect_reply(visit_read(visit), cases[i].status, cases[i].body),
		              "Content-Range", cases[i].content_range);
	}
}
END_TEST

START_TEST(an_empty_file_is_served)
{
	scratch_write("tree/empty.txt", "");
	expect_header(expect_body(server_start(""), "/empty.txt", ""), "Content-Length", "0");
}
END_TEST

START_TEST(a_large_rendered_page_is_sent_whole_and_in_parts)
{
	const char *page = sample_page("large", MIB);
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	page_store(server, origin, "/", page, "");
	for (int round = 0; round < 2; round++) {
		expect_body(server, "/", page);
		expect_reply(fetch(server, "/", .headers = WORDS("Range: bytes=-7")), 206,
		             "</html>");
		expect_reply(fetch(server, "/", .headers = WORDS("Accept-Encoding: gzip")), 200,
		             page);
		expect_reply(fetch(server, "/", .headers = WORDS("Accept-Encoding: br")), 200,
		             page);
		server_restart(server);
	}
}
END_TEST

static uint64_t bytes_read_by(const struct server *server)
{
	return strtoull(scratch_read(formatted("/proc/%d/io", server->process->pid)) +
	                        strlen("rchar:"),
	                NULL, 10);
}

START_TEST(a_file_of_gigabytes_is_served_without_being_read_first)
{
	shell("mkdir tree; truncate -s 5G tree/disk.iso; printf end >> tree/disk.iso");

	struct server *server = server_start("");
	struct reply *head = fetch(server, "/disk.iso", .method = "HEAD");
	const char *resume = formatted("If-Range: %s", reply_header(head, "ETag"));
	struct reply *end =
		fetch(server, "/disk.iso", .headers = WORDS("Range: bytes=5368709120-", resume));

	expect_header(head, "Content-Length", "5368709123");
	expect_header(expect_reply(end, 206, "end"), "Content-Range",
	              "bytes 5368709120-5368709122/5368709123");
	ck_assert_uint_lt(bytes_read_by(server), 1024 * MIB);
}
END_TEST

SUITE(a_range_is_cut_from_the_page, an_empty_file_is_served,
      a_large_rendered_page_is_sent_whole_and_in_parts,
      a_file_of_gigabytes_is_served_without_being_read_first)
