/* The harness itself: other tests are worth only as much as it is. */
#include <stdlib.h>

#include "tests/support/scenario.h"

#define ask_origin(origin, ...) visit_start(NULL, __VA_ARGS__, .address = (origin)->url)

START_TEST(the_origin_answers_as_scripted_and_remembers)
{
	struct origin *origin = origin_start();

	origin_set(origin, "/a", "one", .chunked = true, .headers = WORDS("Cache-Tag: x"));
	origin_set(origin, "/cut", "123456", .cut_off = true);

	struct reply *reply =
		visit_finish(ask_origin(origin, "/a?q", .method = "PUT", .body = "b"));

	expect_header(expect_reply(reply, 200, "one"), "cache-tag", "x");
	ck_assert_str_eq(origin_request(origin, -1)->body, "b");
	ck_assert(visit_finish(ask_origin(origin, "/cut"))->cut_off);
	expect_reply(visit_finish(ask_origin(origin, "/b")), 404, NULL);
	ck_assert_uint_eq(origin_count(origin, "/a"), 1);
}
END_TEST

START_TEST(a_held_answer_is_chosen_when_the_request_arrives)
{
	struct origin *origin = origin_start();

	origin_set(origin, "*", "old");
	origin_hold(origin);

	struct visit *early = ask_origin(origin, "/a");

	visit_await_read(early);
	origin_await_requests(origin, 1);
	origin_set(origin, "*", "new");
	ck_assert(!visit_answered(early));
	origin_release(origin);
	expect_reply(visit_finish(early), 200, "old");

	origin_down(origin);
	ck_assert_ptr_null(visit_open(origin->url));
	origin_up(origin);
	expect_reply(visit_finish(ask_origin(origin, "/a")), 200, "new");
}
END_TEST

START_TEST(faults_strike_by_path_until_they_stop)
{
	struct fault *broken = fault_start(FAULT_READ, "a*", EIO);

	scratch_write("a/page", "text\n");
	expect_exit(process_start("head", .arguments = WORDS("a/page"), .faulty = true), 1);
	fault_stop(broken);

	struct fault *slow = fault_start(FAULT_READ, "a*", FAULT_SLOW);
	struct process *reader =
		process_start("head", .arguments = WORDS("a/page"), .faulty = true);

	fault_await_hits(slow, 1);
	ck_assert(process_running(reader));
	fault_stop(slow);
	ck_assert_str_eq(expect_exit(reader, 0)->out, "text\n");
}
END_TEST

START_TEST(the_wall_clock_can_be_moved)
{
	clock_advance(DAY);

	struct process *date =
		process_start("date", .arguments = WORDS("+%s"), .clock_offset_ns = DAY);
	int64_t ahead_ns = strtoll(expect_exit(date, 0)->out, NULL, 10) * SECOND - time_wall();

	ck_assert_int_gt(ahead_ns, 2 * DAY - HOUR);
	ck_assert_int_le(ahead_ns, 2 * DAY);
}
END_TEST

SUITE(the_origin_answers_as_scripted_and_remembers,
      a_held_answer_is_chosen_when_the_request_arrives, faults_strike_by_path_until_they_stop,
      the_wall_clock_can_be_moved)
