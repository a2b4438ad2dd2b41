/* Between paths and the `file` URIs of RFC 8089. */
#include "os/path.h"
#include "tools/lsp/lsp.h"

const char *uri_to_path(Arena *arena, const char *uri) {
    if (!starts_with_any_case(uri, "file:"))
        return NULL;
    const char *at = uri + strlen("file:");
    if (starts_with_any_case(at, "//localhost/"))
        at += strlen("//localhost");
    else if (starts_with_any_case(at, "//"))
        at += strlen("//");
    if (*at != '/')
        return NULL;
    char *path = arena_alloc(arena, strlen(at) + 1, 1);
    for (char *end = path; *at; end++) {
        bool is_escape = at[0] == '%' && hex_digit(at[1]) >= 0 && hex_digit(at[2]) >= 0;
        *end = is_escape ? (char)(hex_digit(at[1]) * 16 + hex_digit(at[2])) : *at;
        at += is_escape ? 3 : 1;
        if (*end == '\0')
            return NULL;
    }
    /* A URI has a slash before a drive letter. */
    return path[1] != '/' && path_is_absolute(path + 1) ? path + 1 : path;
}

/* Links stay unresolved where they can, since the editor knows its files by those names. */
static const char *plain_path(Arena *arena, const char *path) {
    const char *simple = path_join(arena, "/", path_simplify(arena, path));
    if (path_is_absolute(path) && path_same_file(simple, path))
        return simple;
    const char *real = path_real(arena, path);
    return real ? real : simple;
}

const char *uri_of_path(Arena *arena, const char *path) {
    Text uri = {.context = arena->context};
    const char *plain = plain_path(arena, path);
    text_add(&uri, *plain == '/' ? "file://" : "file:///");
    for (const char *at = plain; *at; at++) {
        char lower = (char)(*at | ' ');
        bool is_plain = (lower >= 'a' && lower <= 'z') || strchr("0123456789-._~/", *at);
        text_printf(&uri, is_plain ? "%c" : "%%%02X", (unsigned char)*at);
    }
    return text_string(&uri);
}
