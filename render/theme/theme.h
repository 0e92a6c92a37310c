/* The theme's fingerprint, and the purge that follows when it changes. */
#pragma once

#include "core/cache.h"

struct fingerprint {
	char text[65]; /* BLAKE2b-256 in hexadecimal; empty if no theme is configured */
};

/* Hashes the theme's files. A path that is missing, or a site's theme that doesn't parse, fails. */
bool theme_fingerprint(const struct settings *settings, struct fingerprint *fingerprint,
                       struct error *error);

/* The same, but a site's theme that doesn't parse is hashed all the same. */
bool theme_hash(const struct settings *settings, struct fingerprint *fingerprint,
                struct error *error);

/* Purges everything if the fingerprint is not the tree's. `purge_id` is 0 if it did not. */
bool theme_reconcile(const struct view *view, uint64_t *purge_id, struct error *error);

struct theme_watch;

/*
 * Reconciles at once, and shortly after each change to the theme, the settings or the tree. With no
 * theme it watches nothing. A failure is counted, logged once, and tried again.
 */
bool theme_watch_start(struct cache *cache, struct theme_watch **watch, struct error *error);
void theme_watch_stop(struct theme_watch **watch);
