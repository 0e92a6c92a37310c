/* Compares names by their edit distance. */
#include "core/settings/nearest.h"

#include <ctype.h>

#define COMPARED_BYTES 40

/* Insertions, deletions, changes and swaps of neighbours, in any letter case. */
static size_t count_slips(const char *a, const char *b)
{
	size_t a_size = strnlen(a, COMPARED_BYTES);
	size_t b_size = strnlen(b, COMPARED_BYTES);
	size_t slips[COMPARED_BYTES + 1][COMPARED_BYTES + 1] = {0};

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			if (i == 0 || j == 0) {
				slips[i][j] = i + j;
				continue;
			}

			bool same = tolower((unsigned char)a[i - 1]) == b[j - 1];
			size_t least = MIN(slips[i - 1][j], slips[i][j - 1]) + 1;

			least = MIN(least, slips[i - 1][j - 1] + !same);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, slips[i - 2][j - 2] + 1);
			slips[i][j] = least;
		}
	}
	return slips[a_size][b_size];
}

const char *name_nearest(const struct list *names, const char *typed)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	LIST_EACH(name, names) {
		size_t slips = count_slips(typed, name);

		/* A part of a long name, such as "cert", is nearer to it than to a short name. */
		if (strlen(typed) >= 3 && strstr(name, typed))
			slips = MIN(slips, 2);
		if (slips < least) {
			least = slips;
			nearest = name;
		}
	}
	return nearest;
}
