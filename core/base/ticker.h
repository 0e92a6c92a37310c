/* A thread that does one chore again and again, until it is stopped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ticker;

/* Does the chore once, and returns how long to rest: 0 for not at all, FOREVER until woken. */
typedef int64_t ticker_chore(struct ticker *ticker, void *context);

/* The first turn is at once. */
struct ticker *ticker_start(const char *name, ticker_chore *chore, void *context);

/* Ends the present or the next rest. Any thread. */
void ticker_wake(struct ticker *ticker);

/* A long chore asks this between its steps. */
bool ticker_stopping(struct ticker *ticker);

/* Waits for the chore's turn to end. Does nothing for NULL. */
void ticker_stop(struct ticker **ticker);
