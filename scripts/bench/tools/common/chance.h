/*
 * Seeded random numbers, so that every server meets the same traffic and every run the same text.
 */
#pragma once

#include <stddef.h>

struct chance {
	unsigned short state[3];
};

struct chance chance_seeded(size_t seed);

/* From 0 to count - 1, each as likely as the next. */
size_t chance_uniform(struct chance *chance, size_t count);

/* Zipf's law with exponent 1: rank r, from 0, comes up in proportion to 1 / (r + 1). */
struct zipf {
	double *sums;
	size_t count;
};

struct zipf zipf_of(size_t count);
void zipf_free(struct zipf *zipf);
size_t chance_zipf(struct chance *chance, const struct zipf *zipf);
