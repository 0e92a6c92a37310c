/* The stamp, as vpcache and other programs write it. */
#include "core/purge/stamp.h"

#include <fcntl.h>

#include "core/base/cleanup.h"
#include "tests/support/scratch.h"

#define NEW_YEAR (1704067200 * SECOND)

START_TEST(each_spelling_gives_the_same_stamp)
{
	static const struct {
		const char *text;
		int64_t cutoff_ns;
	} cases[] = {
		{"abc\n2024-01-01T00:00:00.123456789Z\n", NEW_YEAR + 123456789},
		{"abc\n2024-01-01T00:00:00.5Z\n", NEW_YEAR + SECOND / 2},
		{"abc\n2024-01-01T00:00:00Z", NEW_YEAR},
		{"abc\n2024-01-01 02:00:00+02:00\n", NEW_YEAR},
		{"\xef\xbb\xbf"
	         "abc \r\n2024-01-01t00:00:00z\r\n\r\n",
	         NEW_YEAR},
		{"abc\n2024-01-01T01:00:00,500000000+01:00\n", NEW_YEAR + SECOND / 2},
		{"\nabc\n\n2024-01-01T00:00:00Z\n", NEW_YEAR},
		{"abc\n", 0},
		{"abc", 0},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct stamp stamp = {0};
		struct error error;

		ck_assert_msg(stamp_parse(text_of(cases[i].text), &stamp, &error), "%s",
		              error.message);
		ck_assert_str_eq(stamp.fingerprint, "abc");
		ck_assert_int_eq(stamp.cutoff_ns, cases[i].cutoff_ns);
	}
}
END_TEST

START_TEST(a_time_after_an_empty_line_is_the_cutoff)
{
	struct stamp stamp;
	struct error error;

	ck_assert(stamp_parse(TEXT("\n2024-01-01T00:00:00Z\n"), &stamp, &error));
	ck_assert_str_eq(stamp.fingerprint, STAMP_NO_THEME);
	ck_assert_int_eq(stamp.cutoff_ns, NEW_YEAR);

	ck_assert(stamp_parse(TEXT("2024-01-01T00:00:00Z\n"), &stamp, &error));
	ck_assert_int_eq(stamp.cutoff_ns, 0);
}
END_TEST

START_TEST(what_cannot_be_understood_is_unreadable_and_named)
{
	const struct text cases[] = {
		TEXT(""),
		TEXT("\n"),
		TEXT("\0\0\0\0"),
		TEXT("a\x01z\n"),
		TEXT("abc\nyesterday\n"),
		TEXT("abc\n2024-01-01T00:00"),
		TEXT("abc\n2024-01-01T00:00:00\n"),
		TEXT("abc\n2024-13-01T00:00:00Z\n"),
		text_of(formatted("%0*d\n", FINGERPRINT_MAX_BYTES + 1, 0)),
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct stamp stamp;
		struct error error;

		ck_assert_msg(!stamp_parse(cases[i], &stamp, &error), "case %zu", i);
		expect_contains(error.message, STAMP_NAME);
	}
}
END_TEST

START_TEST(a_stamp_is_missing_sound_or_unreadable)
{
	AUTO(fd_close) int tree_fd = open(".", O_RDONLY | O_CLOEXEC);
	struct stamp stamp;
	struct error error;

	ck_assert_int_eq(stamp_read(tree_fd, &stamp, &error), STAMP_MISSING);
	ck_assert(stamp_write(tree_fd, &(struct stamp){"abc", NEW_YEAR + 1, 0}, &error));
	ck_assert_str_eq(scratch_read(STAMP_NAME), "abc\n2024-01-01T00:00:00.000000001Z\n");
	ck_assert_int_eq(stamp_read(tree_fd, &stamp, &error), STAMP_SOUND);
	ck_assert_int_eq(stamp.cutoff_ns, NEW_YEAR + 1);

	scratch_write(STAMP_NAME, "");
	ck_assert_int_eq(stamp_read(tree_fd, &stamp, &error), STAMP_UNREADABLE);
}
END_TEST

SUITE(each_spelling_gives_the_same_stamp, a_time_after_an_empty_line_is_the_cutoff,
      what_cannot_be_understood_is_unreadable_and_named, a_stamp_is_missing_sound_or_unreadable)
