/* Each line is given a true checksum, read, written again and applied to an index of purges. */
#include <zlib.h>

#include "core/purge/purges.h"
#include "tests/fuzz/fuzz.h"

static void take_line(struct text json, struct purges *purges)
{
	AUTO(buffer_free) struct buffer line = {0};
	AUTO(entry_free) struct entry entry = {0};
	AUTO(entry_free) struct entry again = {0};

	buffer_format(&line, "%08lx ", crc32_z(0, (const unsigned char *)json.data, json.size));
	buffer_add(&line, json);
	if (!entry_decode(buffer_view(&line), &entry))
		return;

	buffer_resize(&line, 0);
	entry_encode(&entry, &line);
	require(entry_decode((struct text){line.data, line.size - 1}, &again));
	require(again.id == entry.id && again.instant_ns == entry.instant_ns &&
	        again.scopes.count == entry.scopes.count && again.soft == entry.soft);
	purges_apply(purges, &entry);
}

static void fuzz(struct text input)
{
	AUTO(purges_free) struct purges *purges = purges_new();
	AUTO(list_free) struct list names = {0};

	while (input.size > 0)
		take_line(text_cut(&input, '\n'), purges);

	list_add(&names, TEXT("/a/b?c"));

	struct cover cover = purges_cover(purges, &(struct subject){&names, &names, NULL, 1});

	require(cover.hard_ns >= purges_summarise(purges).cutoff_ns);
}
