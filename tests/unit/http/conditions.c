/* Preconditions, ranges and dates. */
#include "core/http/conditions.h"

#include "core/base/cleanup.h"
#include "core/base/timing.h"
#include "tests/support/lines.h"
#include "tests/support/suite.h"

#define BEFORE "Sun, 06 Nov 1994 08:49:36 GMT"
#define MODIFIED "Sun, 06 Nov 1994 08:49:37 GMT"
#define AFTER "Sun, 06 Nov 1994 08:49:38 GMT"
#define MODIFIED_NS (784111777 * SECOND)

static const struct representation page = {"\"v1\"", MODIFIED_NS, 100};

static struct selection select_for(const char *lines, bool is_get, struct representation from)
{
	AUTO(fields_free) struct fields request = fields_from_lines(lines);

	return conditions_select(&request, is_get, &from);
}

START_TEST(preconditions_apply_in_order)
{
	static const struct {
		const char *request;
		unsigned status;
	} rows[] = {
		{"If-None-Match: \"v1\"", 304},
		{"If-None-Match: W/\"v1\"", 304},
		{"If-None-Match: \"a,b\" , \"v1\"", 304},
		{"If-None-Match: \"a\"\nif-none-match: \"v1\"", 304},
		{"If-None-Match: *", 304},
		{"If-None-Match: \"v1-br\"", 200},
		{"If-None-Match: \"v0\"\nIf-Modified-Since: " AFTER, 200},
		{"If-Modified-Since: " MODIFIED, 304},
		{"If-Modified-Since: " BEFORE, 200},
		{"If-Modified-Since: soon", 200},
		{"If-Match: \"v1\"", 200},
		{"If-Match: *", 200},
		{"If-Match: W/\"v1\"", 412},
		{"If-Match: \"v0\"\nIf-None-Match: \"v1\"", 412},
		{"If-Match: \"v1\"\nIf-Unmodified-Since: " BEFORE, 200},
		{"If-Unmodified-Since: " MODIFIED, 200},
		{"If-Unmodified-Since: " BEFORE, 412},
		{"Range: bytes=0-0\nIf-None-Match: \"v1\"", 304},
		{"Range: bytes=0-0\nIf-Range: \"v1\"", 206},
		{"Range: bytes=0-0\nIf-Range: W/\"v1\"", 200},
		{"Range: bytes=0-0\nIf-Range: " MODIFIED, 206},
		{"Range: bytes=0-0\nIf-Range: " AFTER, 200},
		{"Range: bytes=500-\nIf-Range: \"v0\"", 200},
	};

	EACH_ROW(row, rows)
	ck_assert_msg(select_for(row->request, true, page).status == row->status, "%s",
	              row->request);
}
END_TEST

START_TEST(one_range_is_cut_to_the_size)
{
	static const struct {
		const char *request;
		struct selection wanted;
	} rows[] = {
		{"Range: bytes=0-0", {206, 0, 1}},
		{"Range: BYTES=10-19", {206, 10, 10}},
		{"Range: bytes=99-", {206, 99, 1}},
		{"Range: bytes=90-99999999999999999999999", {206, 90, 10}},
		{"Range: bytes=-10", {206, 90, 10}},
		{"Range: bytes=-101", {206, 0, 100}},
		{"Range: bytes=100-", {416, 0, 0}},
		{"Range: bytes=99999999999999999999999-", {416, 0, 0}},
		{"Range: bytes=-0", {416, 0, 0}},
		{"Range: bytes=5-4", {200, 0, 100}},
		{"Range: bytes=0-1,5-6", {200, 0, 100}},
		{"Range: bytes=5", {200, 0, 100}},
		{"Range: bytes=-", {200, 0, 100}},
		{"Range: lines=0-1", {200, 0, 100}},
	};

	EACH_ROW(row, rows)
	{
		struct selection found = select_for(row->request, true, page);

		ck_assert_msg(found.status == row->wanted.status &&
		                      found.offset == row->wanted.offset &&
		                      found.size_bytes == row->wanted.size_bytes,
		              "%s", row->request);
	}
	ck_assert_uint_eq(select_for("Range: bytes=0-0", false, page).status, 200);
}
END_TEST

START_TEST(missing_validators_match_nothing)
{
	const struct representation bare = {0};

	ck_assert_uint_eq(select_for("If-Modified-Since: " AFTER, true, bare).status, 200);
	ck_assert_uint_eq(select_for("If-None-Match: W/", true, bare).status, 200);
	ck_assert_uint_eq(select_for("If-Match: \"v1\"", true, bare).status, 412);
	ck_assert_uint_eq(select_for("Range: bytes=-5", true, bare).status, 200);
	ck_assert_uint_eq(select_for("Range: bytes=0-", true, bare).status, 416);
}
END_TEST

START_TEST(dates_have_several_spellings)
{
	static const char *const spellings[] = {
		MODIFIED,
		"Sunday, 06-Nov-94 08:49:37 GMT",
		"Sun Nov  6 08:49:37 1994",
		"sun, 6 nov 1994 09:49:37 +0100",
	};
	int64_t wall_ns;

	EACH_ROW(spelling, spellings)
	{
		ck_assert_msg(http_date_parse(*spelling, &wall_ns), "%s", *spelling);
		ck_assert_int_eq(wall_ns, MODIFIED_NS);
	}
	ck_assert(!http_date_parse("0", &wall_ns));
	ck_assert(!http_date_parse("20300101", &wall_ns));
	ck_assert(http_date_parse("Fri, 31 Dec 9999 23:59:59 GMT", &wall_ns));
	ck_assert_int_eq(wall_ns, FOREVER);
}
END_TEST

SUITE(preconditions_apply_in_order, one_range_is_cut_to_the_size, missing_validators_match_nothing,
      dates_have_several_spellings)
