/* Keeps a storm of changes from swamping the ledger. */
#include "render/site/follow/storm.h"

#include "core/base/memory.h"

static bool is_calm(const struct storm *storm, int64_t now_ns)
{
	return storm->run_changes == 0 || now_ns - storm->changed_ns >= STORM_CALM_NS;
}

void storm_note(struct storm *storm, uint64_t changes, int64_t now_ns)
{
	if (changes == 0)
		return;
	if (is_calm(storm, now_ns)) {
		storm->run_changes = 0;
		storm->run_began_ns = now_ns;
	}
	storm->run_changes += changes;
	storm->changed_ns = now_ns;
}

bool storm_raging(const struct storm *storm, int64_t now_ns)
{
	return storm->run_changes > STORM_CHANGES && !is_calm(storm, now_ns);
}

bool storm_allows_purge(const struct storm *storm, int64_t now_ns)
{
	int64_t interval_ns =
		MIN(STORM_CALM_NS + (now_ns - storm->run_began_ns) / 4, STORM_INTERVAL_MAX_NS);

	return !storm_raging(storm, now_ns) || now_ns - storm->purged_ns >= interval_ns;
}
