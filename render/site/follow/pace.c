/* Keeps a storm of changes from swamping the ledger. */
#include "render/site/follow/pace.h"

#include "core/base/memory.h"

static bool is_calm(const struct pace *pace, int64_t now_ns)
{
	return pace->run_changes == 0 || now_ns - pace->changed_ns >= STORM_CALM_NS;
}

void pace_note(struct pace *pace, uint64_t changes, int64_t now_ns)
{
	if (changes == 0)
		return;
	if (is_calm(pace, now_ns)) {
		pace->run_changes = 0;
		pace->run_began_ns = now_ns;
	}
	pace->run_changes += changes;
	pace->changed_ns = now_ns;
}

bool pace_is_storm(const struct pace *pace, int64_t now_ns)
{
	return pace->run_changes > STORM_CHANGES && !is_calm(pace, now_ns);
}

bool pace_may_purge(const struct pace *pace, int64_t now_ns)
{
	int64_t interval_ns =
		MIN(STORM_CALM_NS + (now_ns - pace->run_began_ns) / 4, STORM_INTERVAL_MAX_NS);

	return !pace_is_storm(pace, now_ns) || now_ns - pace->purged_ns >= interval_ns;
}
