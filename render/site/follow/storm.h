/* When to purge: at once after an edit, and seldom during a storm of changes. Pure functions. */
#pragma once

#include "core/base/timing.h"

#define STORM_CHANGES 400 /* an edit counts twice: the old version goes and the new one comes */
#define STORM_CALM_NS SECOND
#define STORM_INTERVAL_MAX_NS (10 * SECOND)

/* A run is changes with no calm between them. Times are steady. Zeroed is calm. */
struct storm {
	uint64_t run_changes;
	int64_t run_began_ns;
	int64_t changed_ns;
	int64_t purged_ns;
};

void storm_note(struct storm *storm, uint64_t changes, int64_t now_ns);
bool storm_raging(const struct storm *storm, int64_t now_ns);
bool storm_allows_purge(const struct storm *storm, int64_t now_ns);
