/*
 * Every key that a run has met, once each and in order, with how it stands. It lives in a
 * temporary database, so memory stays constant however many there are. Any thread.
 */
#pragma once

#include "core/base/error.h"
#include "core/key.h"

enum standing {
	STANDING_DUE,
	STANDING_TAKEN,     /* by a job */
	STANDING_DEFERRED,  /* it was a setback to an earlier run: it waits for the end */
	STANDING_POSTPONED, /* the source was busy: it gets another try at the end */
	STANDING_LEFT,      /* purged again and again: left to the next run */
	STANDING_FRESH,
	STANDING_RENDERED,
	STANDING_NOT_FOUND,
	STANDING_UNCACHEABLE,
	STANDING_FAILED,
	STANDING_SITEMAP, /* not a page: it is here so that it is read only once */
	STANDING_COUNT,
};

struct task {
	int64_t place; /* from 1, in the order of adding */
	enum standing standing;
	unsigned tries; /* how often the source was asked for it */
	char key[KEY_MAX_BYTES + 1];
};

struct agenda;

struct agenda *agenda_new(void);
void agenda_free(struct agenda **agenda);

bool agenda_has(struct agenda *agenda, const char *key);

/* False if the key is there already. */
bool agenda_add(struct agenda *agenda, const char *key, enum standing standing);

/* Waits for a task that is due, and takes the earliest. False once the agenda is closed. */
bool agenda_take(struct agenda *agenda, struct task *task);

/* Moves on to the next task of any standing. Start with place 0. False after the last. */
bool agenda_next(struct agenda *agenda, struct task *task);

/* Records the task's tries and its new standing. Nobody else may be changing that task. */
void agenda_settle(struct agenda *agenda, struct task *task, enum standing standing);

/* Waits until nothing is due or taken. False if the time ran out, or the agenda was closed. */
bool agenda_await_idle(struct agenda *agenda, int64_t patience_ns);

void agenda_close(struct agenda *agenda);

/* Gives the number of keys of each standing. Fails if the database has, and so lost some. */
bool agenda_count(struct agenda *agenda, uint64_t counts[static STANDING_COUNT],
                  struct error *error);
