/* Back-off for a failing page, and gentle probing for a failing source. */
#include "render/flight/shield.h"

#include "core/base/timing.h"

#define BACK_OFF_FIRST_NS (250 * MILLISECOND)
#define BACK_OFF_DOUBLINGS 4
#define PROBE_EVERY_NS (500 * MILLISECOND)
#define REFUSAL_LASTS_NS (2 * MINUTE)
#define CUT_ACCEPTED_NS MINUTE

/* So many different pages, with no answer between them, mean that the source itself is down. */
#define PAGES_THAT_TRIP 8
#define FAILURES_THAT_WORRY 3

static const struct shield_mark *mark_find(const struct shield *shield, uint64_t hash)
{
	static const struct shield_mark blank;
	const struct shield_mark *mark = &shield->marks[hash % SHIELD_MARKS];

	return mark->hash == hash ? mark : &blank;
}

static struct shield_mark *mark_claim(struct shield *shield, uint64_t hash)
{
	struct shield_mark *mark = &shield->marks[hash % SHIELD_MARKS];

	if (mark->hash != hash)
		*mark = (struct shield_mark){.hash = hash};
	return mark;
}

/* One failure may be chance, and costs nothing. */
static int64_t back_off(unsigned failures)
{
	return failures < 2 ? 0 : BACK_OFF_FIRST_NS << MIN(failures - 2, BACK_OFF_DOUBLINGS);
}

void shield_see_purges(struct shield *shield, uint64_t generation, int64_t steady_ns)
{
	if (generation != shield->generation)
		shield->forgiven_ns = steady_ns;
	shield->generation = generation;
}

static int64_t probe_delay(struct shield *shield, enum standing standing, int64_t steady_ns)
{
	const struct breaker *breaker = &shield->breakers[standing];

	if (breaker->failing_pages < PAGES_THAT_TRIP)
		return 0;
	if (steady_ns < breaker->next_probe_ns)
		return breaker->next_probe_ns - steady_ns;

	for (size_t lower = 0; lower <= standing; lower++)
		shield->breakers[lower].next_probe_ns = steady_ns + PROBE_EVERY_NS;
	return 0;
}

int64_t shield_delay(struct shield *shield, uint64_t hash, const struct order *order,
                     int64_t steady_ns)
{
	const struct shield_mark *mark = mark_find(shield, hash);
	enum purpose purpose = order->purpose;

	/* The warmer paces itself, and to a visitor a cut-off page is better than none. */
	if (purpose == PURPOSE_WARM || purpose == PURPOSE_PASS ||
	    (purpose == PURPOSE_VISIT && mark->cut_since_ns))
		return 0;

	if (steady_ns < mark->resting_until_ns &&
	    mark->resting_until_ns - back_off(mark->failures) > shield->forgiven_ns)
		return mark->resting_until_ns - steady_ns;

	if (order->was_stored)
		return probe_delay(shield, STANDING_STORED, steady_ns);

	int64_t delay_ns = probe_delay(shield, mark->standing, steady_ns);

	if (delay_ns > 0 && mark->failures == 0)
		mark_claim(shield, hash)->standing = STANDING_ASKED_AGAIN;
	return delay_ns;
}

const char *shield_refusal(const struct shield *shield, uint64_t hash, int64_t steady_ns)
{
	const struct shield_mark *mark = mark_find(shield, hash);

	return steady_ns < mark->refused_until_ns ? mark->refusal : NULL;
}

bool shield_accepts_cut(struct shield *shield, uint64_t hash, int64_t steady_ns)
{
	struct shield_mark *mark = mark_claim(shield, hash);

	if (mark->cut_since_ns == 0)
		mark->cut_since_ns = steady_ns;
	return steady_ns - mark->cut_since_ns >= CUT_ACCEPTED_NS;
}

static void learn_failure(struct shield *shield, struct shield_mark *mark, bool was_stored,
                          const struct result *result, int64_t steady_ns)
{
	enum standing standing = was_stored ? STANDING_STORED : mark->standing;

	if (!result->page) {
		mark->cut_since_ns = 0;
		for (size_t lower = 0; lower <= standing; lower++)
			shield->breakers[lower].failing_pages += mark->failures == 0;
	}
	mark->standing = STANDING_NEW;
	mark->failures++;
	mark->resting_until_ns = steady_ns + back_off(mark->failures);

	shield->health.failures++;
	shield->health.failing = shield->health.failures >= FAILURES_THAT_WORRY;
	shield->health.last_failure_ns = time_wall();
	shield->health.last_error = *result->error;
}

void shield_learn(struct shield *shield, uint64_t hash, bool was_stored,
                  const struct result *result, int64_t steady_ns)
{
	if (result->kind == RESULT_FAILED) {
		learn_failure(shield, mark_claim(shield, hash), was_stored, result, steady_ns);
		return;
	}

	if (result->refusal || mark_find(shield, hash)->hash == hash)
		*mark_claim(shield, hash) = (struct shield_mark){
			.hash = hash,
			.refusal = result->refusal,
			.refused_until_ns = steady_ns + REFUSAL_LASTS_NS,
		};
	for (size_t standing = 0; standing < STANDING_COUNT; standing++)
		shield->breakers[standing].failing_pages = 0;
	shield->health.failures = 0;
	shield->health.failing = false;
	shield->health.last_answer_ns = time_wall();
}
