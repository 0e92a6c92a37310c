/*
 * What the renderer remembers of the source's recent answers, so that it can spare a source that
 * is failing. Fixed memory; the caller gives the time and holds the renderer's lock.
 */
#pragma once

#include "render/renderer.h"

#define SHIELD_MARKS 4096

/*
 * How much a page's failure says about the source. A scanner's URLs may all fail while the source
 * is well, so failures hold back only the pages of the same standing or a lower one.
 */
enum standing {
	STANDING_NEW,
	STANDING_ASKED_AGAIN, /* after it was turned away */
	STANDING_STORED,
	STANDING_COUNT,
};

struct breaker {
	unsigned failing_pages;
	int64_t next_probe_ns;
};

/* What is known of one key. A newer key takes the slot of an older one. */
struct shield_mark {
	uint64_t hash;
	unsigned failures;
	enum standing standing;
	int64_t resting_until_ns;
	int64_t cut_since_ns; /* its answers have lacked their end since then; 0 if not */
	const char *refusal;
	int64_t refused_until_ns;
};

struct shield {
	struct shield_mark marks[SHIELD_MARKS];
	uint64_t generation; /* of the purges */
	int64_t forgiven_ns; /* a back-off that began before this is over */
	struct breaker breakers[STANDING_COUNT];
	struct renderer_status health;
};

/* A purge often follows a repair, so each page is then given one more try. */
void shield_see_purges(struct shield *shield, uint64_t generation, int64_t steady_ns);

/* How long the source should be left alone before this order; 0 if it may be asked now. */
int64_t shield_delay(struct shield *shield, uint64_t hash, const struct order *order,
                     int64_t steady_ns);

/* Why the key's last answer was not stored, or NULL. */
const char *shield_refusal(const struct shield *shield, uint64_t hash, int64_t steady_ns);

/* Notes an answer that lacks its end. True once they all have for so long that it is the page. */
bool shield_accepts_cut(struct shield *shield, uint64_t hash, int64_t steady_ns);

/* Notes how a render ended. */
void shield_learn(struct shield *shield, uint64_t hash, bool was_stored,
                  const struct result *result, int64_t steady_ns);
