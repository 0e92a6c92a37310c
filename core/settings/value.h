/*
 * Gives one setting its value. `holder` is the struct that the setting's table describes. A failure
 * is a usage error, to which the caller adds the place and the setting's name.
 */
#pragma once

#include "core/settings/table.h"

/* A duration that nothing has set yet, so that it can follow from another setting. */
#define DURATION_UNSET INT64_C(-1)

/*
 * Sets a value, or adds an item to a list or a NAME=VALUE to a map. Relative paths are taken from
 * `directory`. An empty text unsets a text that has no default, and adds nothing to a list.
 */
bool value_set(const struct setting *setting, void *holder, const char *typed,
               const char *directory, struct error *error);

bool value_add_pair(const struct setting *setting, void *holder, struct text name,
                    struct text value, struct error *error);

/* Frees and empties a text, a list or a map. */
void value_clear(const struct setting *setting, void *holder);

/* These two take a whole table, and the sections in it. The holder starts zeroed. */
void values_start(const struct setting *table, void *holder);
void values_free(const struct setting *table, void *holder);
