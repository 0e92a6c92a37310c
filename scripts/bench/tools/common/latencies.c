/* Percentiles of a run's latencies, over all of it and over time. */
#include "scripts/bench/tools/common/latencies.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/timing.h"

#define SLICE_NS (250 * MILLISECOND)

void latencies_free(struct latencies *latencies)
{
	free(latencies->all);
}

void latencies_add(struct latencies *latencies, struct latency latency)
{
	if (latencies->count == latencies->capacity) {
		latencies->capacity = MAX(2 * latencies->capacity, 64 * KIB);
		latencies->all = memory_resize(latencies->all, latencies->capacity, sizeof latency);
	}
	latencies->all[latencies->count++] = latency;
}

static int by_time_due(const void *a, const void *b)
{
	const struct latency *first = a;
	const struct latency *second = b;

	return (first->due_ns > second->due_ns) - (first->due_ns < second->due_ns);
}

static int by_time_taken(const void *a, const void *b)
{
	const struct latency *first = a;
	const struct latency *second = b;

	return (first->took_ns > second->took_ns) - (first->took_ns < second->took_ns);
}

static double percentile_ms(const struct latency *sorted, size_t count, size_t percent)
{
	size_t rank = (count * percent + 99) / 100;

	return (double)sorted[rank - 1].took_ns / MILLISECOND;
}

void latencies_print(struct latencies *latencies)
{
	qsort(latencies->all, latencies->count, sizeof(struct latency), by_time_taken);
	printf("median_ms %.3f\n", percentile_ms(latencies->all, latencies->count, 50));
	printf("p99_ms %.3f\n", percentile_ms(latencies->all, latencies->count, 99));
	printf("longest_ms %.3f\n", percentile_ms(latencies->all, latencies->count, 100));
}

void latencies_write_timeline(struct latencies *latencies, int64_t began_wall_ns, const char *path)
{
	const struct latency *end = latencies->all + latencies->count;
	FILE *file = fopen(path, "w");

	if (!file)
		err(1, "cannot write %s", path);

	qsort(latencies->all, latencies->count, sizeof(struct latency), by_time_due);
	for (struct latency *slice = latencies->all; slice < end;) {
		int64_t from_ns = slice->due_ns - slice->due_ns % SLICE_NS;
		size_t count = 1;

		while (slice + count < end && slice[count].due_ns < from_ns + SLICE_NS)
			count++;
		qsort(slice, count, sizeof *slice, by_time_taken);
		fprintf(file, "%.3f %.3f\n", (double)(began_wall_ns + from_ns) / SECOND,
		        percentile_ms(slice, count, 99));
		slice += count;
	}
	fclose(file);
}
