/* Reads the theme again when its files change. */
#include "render/site/theme/current.h"

#include "core/base/cleanup.h"
#include "core/base/log.h"
#include "render/site/state.h"
#include "render/site/theme/archive.h"

void theme_slot_open(struct theme_slot *slot)
{
	*slot = (struct theme_slot){0};
	pthread_mutex_init(&slot->mutex, NULL);
}

void theme_slot_close(struct theme_slot *slot)
{
	templates_release(&slot->good);
	tree_release(&slot->archived);
}

static void note_fault(struct theme_slot *slot, const struct error *fault)
{
	if (slot->good && strcmp(fault->message, slot->fault.message) != 0)
		log_line("rendering with the last good theme: %s", fault->message);
	slot->fault = *fault;
}

static void reload(struct theme_slot *slot, const struct theme_files *files)
{
	struct templates *loaded = NULL;
	struct error fault = {0};
	bool settled = change_is_settled(files->changed_ns);

	if (templates_load(files, &loaded, &fault)) {
		theme_slot_close(slot);
		slot->good = loaded;
		slot->fault = (struct error){0};
	} else {
		note_fault(slot, &fault);
	}

	/* A fault with a code is the system's, and may pass while the files stay as they are. */
	slot->signature = settled && !fault.code ? files->signature : 0;
}

static void archive(struct theme_slot *slot, struct tree *tree)
{
	struct error error;

	tree_release(&slot->archived);
	slot->archived = tree_hold(tree);
	if (tree->writable && !archive_store(tree, slot->good, &error))
		log_line("cannot keep the theme's assets for old pages: %s", error.message);
}

bool theme_current(struct theme_slot *slot, const struct view *view, struct templates **templates,
                   bool *superseded, struct error *error)
{
	AUTO(theme_files_free) struct theme_files files = {0};
	bool listed = theme_files_list(view->settings, &files, error);
	LOCKED(&slot->mutex);

	if (!listed) {
		note_fault(slot, error);
		slot->signature = 0;
	} else if (!slot->signature || slot->signature != files.signature) {
		reload(slot, &files);
	}
	if (!slot->good) {
		*error = slot->fault;
		return false;
	}
	if (slot->archived != view->tree)
		archive(slot, view->tree);
	*templates = templates_hold(slot->good);
	*superseded = slot->fault.message[0];
	return true;
}
