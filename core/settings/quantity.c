/* Parses numbers with units. */
#include "core/settings/quantity.h"

#include <math.h>

#include "core/base/timing.h"

/* Of nanoseconds this is 126 years, and of bytes more than any disk. */
#define QUANTITY_MAX 4e18

struct unit {
	const char *names; /* with spaces between them */
	int64_t size;
};

static const struct unit duration_units[] = {
	{"ms", MILLISECOND},
	{"s sec second seconds", SECOND},
	{"m min minute minutes", MINUTE},
	{"h hour hours", HOUR},
	{"d day days", DAY},
	{"w week weeks", 7 * DAY},
	{0},
};

static const struct unit size_units[] = {
	{"b", 1},
	{"k kb kib", INT64_C(1) << 10},
	{"m mb mib", INT64_C(1) << 20},
	{"g gb gib", INT64_C(1) << 30},
	{"t tb tib", INT64_C(1) << 40},
	{0},
};

static bool is_among(struct text word, const char *names)
{
	for (struct text rest = text_of(names); rest.size > 0;) {
		struct text name = text_cut(&rest, ' ');

		if (name.size == word.size && strncasecmp(name.data, word.data, word.size) == 0)
			return true;
	}
	return false;
}

/* Takes the leading run of digits and points, or of anything else. */
static struct text take_run(struct text *rest, bool numeric)
{
	struct text run = {rest->data, 0};

	while (run.size < rest->size &&
	       (strchr("0123456789.", run.data[run.size]) != NULL) == numeric)
		run.size++;
	*rest = text_from(*rest, run.size);
	return text_trim(run);
}

static bool take_decimal(struct text *rest, double *number)
{
	struct text fraction = take_run(rest, true);
	struct text whole = text_cut(&fraction, '.');
	uint64_t before = 0;
	uint64_t after = 0;
	double scale = 1;

	if (whole.size + fraction.size == 0 || (whole.size && !text_to_number(whole, &before)) ||
	    (fraction.size && !text_to_number(fraction, &after)))
		return false;
	for (size_t i = 0; i < fraction.size; i++)
		scale *= 10;
	*number = (double)before + (double)after / scale;
	return true;
}

/* Takes one number and its unit, and adds their product to the total. */
static bool take_term(struct text *rest, const struct unit *units, int64_t *total)
{
	double number;

	if (!take_decimal(rest, &number))
		return false;

	struct text word = take_run(rest, false);

	while (units->names && !is_among(word, units->names))
		units++;
	if (!units->names || (double)*total + number * (double)units->size > QUANTITY_MAX)
		return false;
	*total += llround(number * (double)units->size);
	return true;
}

bool duration_parse(struct text text, int64_t *duration_ns)
{
	text = text_trim(text);
	*duration_ns = text_is_nocase(text, "forever") ? FOREVER : 0;
	if (*duration_ns == FOREVER || text_is(text, "0"))
		return true;

	/* To nginx "1M" is a month, and to others a minute. */
	if (text_ends(text, "M"))
		return false;
	do {
		if (!take_term(&text, duration_units, duration_ns))
			return false;
	} while (text.size > 0);
	return true;
}

bool size_parse(struct text text, uint64_t *size_bytes)
{
	int64_t total = 0;

	text = text_trim(text);
	if (text_to_number(text, size_bytes))
		return true;
	if (!take_term(&text, size_units, &total) || text.size > 0)
		return false;
	*size_bytes = (uint64_t)total;
	return true;
}

bool rate_parse(struct text text, double *per_second)
{
	text = text_trim(text);
	*per_second = 0;
	return text_is_nocase(text, "unlimited") ||
	       (take_decimal(&text, per_second) && (text.size == 0 || text_is(text, "/s")));
}

bool switch_parse(struct text text, bool *on)
{
	text = text_trim(text);
	*on = is_among(text, "true yes on");
	return *on || is_among(text, "false no off");
}
