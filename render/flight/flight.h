/* One render in progress: what the renderer shares with the code that runs it. */
#pragma once

#include "render/renderer.h"

enum flight_state {
	FLIGHT_QUEUED,
	FLIGHT_CHECKING, /* a worker has it, and looks whether the page is still needed */
	FLIGHT_RENDERING,
	FLIGHT_STREAMING, /* its waiters have their results, and one of them reads the answer */
};

struct flight {
	struct renderer *renderer;
	struct source *source;
	int cancel_fd;
	struct view view;

	/* The order that started it. */
	char *key;
	char *variant;
	char *method;
	char *target;
	struct fields headers;
	struct stream *upload;
	int64_t upload_bytes;
	bool avoid_disk;
	bool was_stored;
	bool passing;

	atomic_bool voided; /* an unsafe request changed the page while it was rendered */

	/* The rest is under the renderer's lock. */
	enum flight_state state;
	enum purpose purpose; /* its queue; PURPOSE_PASS counts against pass-jobs */
	uint64_t hash;
	bool joinable;
	size_t demand;
	uint64_t generation; /* of the purges, and */
	int64_t instant_ns;  /* the tree's clock, when it began */
	int64_t began_ns;    /* steady time, likewise */
	int64_t stalls_ns;   /* steady time: when it has been at the disk too long; else FOREVER */
	bool stalled;        /* it has, and holds no job any more */
	struct stream *stream;
	struct waiter *leader;
	TAILQ_HEAD(, waiter) waiters;
	TAILQ_ENTRY(flight) link;
	LIST_ENTRY(flight) neighbours;
};

/* Each runs on a worker without the lock, and ends with flight_land or flight_hand_over. */
void flight_render(struct flight *flight);
void flight_pass(struct flight *flight);

/* The renderer's side. Each takes the lock. */

/*
 * Takes the flight's instant. The source may be asked only after this. False if the flight was
 * written off while it read the disk: then it is over, and need not land.
 */
bool flight_begin(struct flight *flight);

/* The page is about to be written. */
void flight_begin_storing(struct flight *flight);

/* Gives every waiter the result. */
void flight_land(struct flight *flight, const struct result *result);

/*
 * Gives the leader a private answer, whose body is then written to the flight's stream, and tells
 * the others to ask for themselves. False if no one will read it. It may take the headers.
 */
bool flight_hand_over(struct flight *flight, struct result *result);

/* As shield_accepts_cut. */
bool flight_accepts_cut(struct flight *flight);

/* Keeps the renders of that key that are under way from being stored or joined. */
void flight_void_others(struct flight *flight, const char *key);

/* Makes a result the failure that the error describes. */
void result_fail(struct result *result, const struct error *error);
