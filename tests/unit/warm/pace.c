/* When the warmer slows down, and that it picks up again. */
#include "render/warm/pace.h"

#include "tests/support/suite.h"

/* Returns the rest that the last of `count` like answers calls for. */
static int64_t observe(struct strain *strain, int count, unsigned status, int64_t took_ns)
{
	const struct warming warming = {
		.failed = status > 200, .status = status, .took_ns = took_ns};
	int64_t rest_ns = 0;

	while (count-- > 0)
		rest_ns = strain_observe(strain, &warming);
	return rest_ns;
}

START_TEST(a_steady_source_gets_no_rest_however_slow)
{
	ck_assert_int_eq(observe(&(struct strain){0}, 50, 200, 3 * SECOND), 0);
}
END_TEST

START_TEST(jitter_in_a_fast_source_is_not_strain)
{
	struct strain strain = {0};

	observe(&strain, 50, 200, MILLISECOND);
	ck_assert_int_eq(observe(&strain, 10, 200, 40 * MILLISECOND), 0);
}
END_TEST

START_TEST(rising_latency_slows_the_run_until_it_falls)
{
	struct strain strain = {0};

	observe(&strain, 50, 200, 50 * MILLISECOND);
	ck_assert_int_gt(observe(&strain, 5, 200, 400 * MILLISECOND), 400 * MILLISECOND);
	ck_assert_int_eq(observe(&strain, 10, 200, 50 * MILLISECOND), 0);
}
END_TEST

START_TEST(a_slow_failure_is_strain_and_a_quick_one_is_no_relief)
{
	struct strain strain = {0};

	observe(&strain, 50, 200, 200 * MILLISECOND);
	observe(&strain, 9, 500, MILLISECOND);
	ck_assert_int_eq(observe(&strain, 5, 200, 200 * MILLISECOND), 0);
	ck_assert_int_gt(observe(&strain, 1, 504, 5 * SECOND), SECOND);
}
END_TEST

START_TEST(each_429_or_503_slows_it_further_up_to_a_limit)
{
	struct strain strain = {0};
	int64_t first_ns = observe(&strain, 1, 429, MILLISECOND);

	ck_assert_int_gt(first_ns, 0);
	ck_assert_int_gt(observe(&strain, 1, 503, MILLISECOND), first_ns);
	ck_assert_int_eq(observe(&strain, 100, 503, MILLISECOND), BACKOFF_MAX_NS);
	ck_assert_int_gt(observe(&strain, 1, 200, MILLISECOND), 0);
	ck_assert_int_eq(observe(&strain, 40, 200, MILLISECOND), 0);
}
END_TEST

SUITE(a_steady_source_gets_no_rest_however_slow, jitter_in_a_fast_source_is_not_strain,
      rising_latency_slows_the_run_until_it_falls,
      a_slow_failure_is_strain_and_a_quick_one_is_no_relief,
      each_429_or_503_slows_it_further_up_to_a_limit)
