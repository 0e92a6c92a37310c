/* Reads the page at one place in the tree. Which places answer for a key is find.h's business. */
#pragma once

#include "core/page/find.h"

/* A larger file with no record is not read before it is sent: its identity makes its ETag. */
#define HASHED_MAX_BYTES (8 * MIB)

/*
 * A page that was rendered for another key or variant is FOUND_NOTHING, unless the lookup's key is
 * NULL. A directory is FOUND_DIRECTORY.
 */
enum finding page_load(const struct view *view, const char *file, const struct lookup *lookup,
                       struct page **page, struct error *error);

/* Reads a record alone, by its path within .vpcache/, into a page that has no body. */
enum finding page_load_record(const struct tree *tree, const char *path, struct page **page,
                              struct error *error);

/* Takes the body file's identity, and says whether its mtime and size are the record's. */
bool page_bind(const struct tree *tree, struct page *page, const struct stat *body);

/* The page for a file that has no record, with no body loaded. */
struct page *page_from_file(const char *file, const struct stat *status);
