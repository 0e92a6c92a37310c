/* How long each request of a run took. Zeroed is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct latency {
	int64_t due_ns; /* since the run began */
	int64_t took_ns;
};

struct latencies {
	struct latency *all;
	size_t count;
	size_t capacity;
};

void latencies_free(struct latencies *latencies);
void latencies_add(struct latencies *latencies, struct latency latency);

/* Prints the median, the 99th percentile and the longest. There must be at least one. */
void latencies_print(struct latencies *latencies);

/* Writes a line for each quarter of a second: its wall time in seconds, and its p99 in ms. */
void latencies_write_timeline(struct latencies *latencies, int64_t began_wall_ns, const char *path);
