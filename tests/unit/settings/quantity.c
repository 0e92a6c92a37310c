/* Durations, sizes, rates and switches as people type them. */
#include "core/settings/quantity.h"

#include "tests/support/suite.h"

#define REFUSED (-1)

START_TEST(durations)
{
	static const struct {
		const char *typed;
		int64_t ns;
	} rows[] = {
		{"0", 0},
		{"250ms", 250 * MILLISECOND},
		{"90s", 90 * SECOND},
		{" 2 Hours ", 2 * HOUR},
		{"1h30m", 90 * MINUTE},
		{"0.1s", 100 * MILLISECOND},
		{"2w", 14 * DAY},
		{"Forever", FOREVER},
		{"36500d", 36500 * DAY},
		{"", REFUSED},
		{"30", REFUSED},
		{"1h30", REFUSED},
		{"-1s", REFUSED},
		{"1M", REFUSED},
		{"1,5h", REFUSED},
		{"1.2.3s", REFUSED},
		{"s", REFUSED},
		{"1e3s", REFUSED},
		{"999999d", REFUSED},
		{"99999999999999999999s", REFUSED},
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		int64_t ns;

		if (!duration_parse(text_of(rows[i].typed), &ns))
			ns = REFUSED;
		ck_assert_msg(ns == rows[i].ns, "\"%s\" gave %jd", rows[i].typed, (intmax_t)ns);
	}
}
END_TEST

START_TEST(sizes)
{
	static const struct {
		const char *typed;
		int64_t bytes;
	} rows[] = {
		{"0", 0},
		{"4096", 4096},
		{"64M", 64 << 20},
		{"64mb", 64 << 20},
		{"1.5 KiB", 1536},
		{"2T", INT64_C(2) << 40},
		{"", REFUSED},
		{"1.5", REFUSED},
		{"M", REFUSED},
		{"1M1K", REFUSED},
		{"20%", REFUSED},
		{"-1", REFUSED},
		{"99999999T", REFUSED},
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		uint64_t bytes;
		bool parsed = size_parse(text_of(rows[i].typed), &bytes);

		ck_assert_msg((parsed ? (int64_t)bytes : REFUSED) == rows[i].bytes, "\"%s\"",
		              rows[i].typed);
	}
}
END_TEST

START_TEST(rates_and_switches)
{
	double rate;
	bool on;

	ck_assert(rate_parse(TEXT("0.5/s"), &rate) && rate == 0.5);
	ck_assert(rate_parse(TEXT("unlimited"), &rate) && rate == 0);
	ck_assert(!rate_parse(TEXT("5/m"), &rate));
	ck_assert(!rate_parse(TEXT("nan"), &rate));

	ck_assert(switch_parse(TEXT("Yes"), &on) && on);
	ck_assert(switch_parse(TEXT("OFF"), &on) && !on);
	ck_assert(!switch_parse(TEXT(""), &on));
	ck_assert(!switch_parse(TEXT("maybe"), &on));
}
END_TEST

SUITE(durations, sizes, rates_and_switches)
