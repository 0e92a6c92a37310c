/* The cache directives of a response, from whichever header speaks to this cache. */
#pragma once

#include "core/http/caching.h"

/* The name by which a Surrogate-Control directive may single this cache out. */
#define SURROGATE_NAME "vpcache"

/* A duration is UNSAID if it is missing, and 0 if it cannot be read. */
struct directives {
	bool targeted; /* they come from a header for this kind of cache, which overrules Expires */
	bool no_store;
	bool no_cache;
	bool is_private;
	bool is_public;
	bool must_revalidate; /* or proxy-revalidate */
	bool must_understand;
	int64_t max_age_ns;
	int64_t shared_max_age_ns;
	int64_t while_revalidate_ns;
	int64_t if_error_ns;
};

/*
 * From CDN-Cache-Control (RFC 9213), else Surrogate-Control, else Cache-Control, else Pragma.
 * Cache-Control's prohibitions give way only to a stated lifetime, and its `private` only to one
 * in CDN-Cache-Control.
 */
struct directives directives_read(const struct fields *headers);

/* RFC 9111 1.2.2: digits alone, and at most 2^31 seconds however many they are. */
bool delta_seconds_parse(struct text digits, int64_t *duration_ns);
