/* Seeded random numbers: uniform, and by Zipf's law. */
#include "scripts/bench/tools/common/chance.h"

#include <stdlib.h>

#include "core/base/memory.h"

struct chance chance_seeded(size_t seed)
{
	return (struct chance){{0x330e, (unsigned short)seed, (unsigned short)(seed >> 16)}};
}

size_t chance_uniform(struct chance *chance, size_t count)
{
	return (size_t)(erand48(chance->state) * (double)count);
}

struct zipf zipf_of(size_t count)
{
	struct zipf zipf = {memory_zeroed(count, sizeof(double)), count};
	double sum = 0;

	for (size_t rank = 0; rank < count; rank++) {
		sum += 1 / (double)(rank + 1);
		zipf.sums[rank] = sum;
	}
	return zipf;
}

void zipf_free(struct zipf *zipf)
{
	free(zipf->sums);
}

size_t chance_zipf(struct chance *chance, const struct zipf *zipf)
{
	size_t low = 0;
	size_t high = zipf->count - 1;
	double drawn = erand48(chance->state) * zipf->sums[high];

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (zipf->sums[middle] < drawn)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
