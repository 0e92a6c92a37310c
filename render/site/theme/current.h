/* The theme to render with: the files as they are now, or else as they last parsed. Any thread. */
#pragma once

#include "core/cache.h"
#include "render/site/theme/templates.h"

struct theme_slot {
	pthread_mutex_t mutex;
	struct templates *good; /* or NULL */
	struct tree *archived;  /* the tree that has copies of its assets */

	uint64_t signature; /* of the files as they were last read; 0 to read them again */
	struct error fault; /* what was wrong with them; an empty message if nothing */
};

void theme_slot_open(struct theme_slot *slot);
void theme_slot_close(struct theme_slot *slot);

/*
 * Looks at the files on every call (promise 2), and gives a reference. `superseded` says that they
 * don't parse, and that this is the last good theme. Fails if there has been none.
 */
bool theme_current(struct theme_slot *slot, const struct view *view, struct templates **templates,
                   bool *superseded, struct error *error);
