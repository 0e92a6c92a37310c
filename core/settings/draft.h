/* Settings that are still being loaded, and the steps of loading them. */
#pragma once

#include "core/settings/settings.h"

struct draft {
	struct settings *settings;

	/* For messages: where each setting was given, such as "edge.zone" and "FILE:12". */
	struct fields places;
};

/* Applies the settings' file. */
bool draft_read_file(struct draft *draft, struct error *error);

/* Fills in what follows from other settings, and checks that they all agree. */
bool draft_finish(struct draft *draft, struct error *error);
