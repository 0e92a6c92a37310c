/* The forms that a setting's text can take: paths, addresses, URLs, names. */
#pragma once

#include "core/settings/table.h"

/*
 * Checks the text, and adds it to `clean` in the form's one spelling. A relative path is taken from
 * `directory`. Fails with a usage error, which quotes no URL, since one may hold a password.
 */
bool form_clean(enum setting_form form, const char *typed, const char *directory,
                struct buffer *clean, struct error *error);

/* Adds the absolute path, less "." parts and spare slashes. Symlinks and ".." stay as they are. */
void path_absolute(const char *directory, const char *path, struct buffer *absolute);
