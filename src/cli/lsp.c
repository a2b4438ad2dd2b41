/* rwc lsp: carries bytes between the standard streams and the library's language server. */
#include "rwc/lsp.h"

#include "cli/cli.h"
#include "os/input.h"
#include "os/os.h"
#include "os/path.h"

#include <errno.h>
#include <string.h>

enum { BUFFER_SIZE = 1 << 20 };

/* As the XDG Base Directory Specification places it, or else Windows; or NULL. */
static const char *cache_folder(Arena *arena) {
    const char *cache = os_variable(arena, "XDG_CACHE_HOME");
    cache = cache ? cache : os_variable(arena, "LOCALAPPDATA");
    if (cache && path_is_absolute(cache))
        return path_join(arena, cache, "rwc");
    const char *home = os_variable(arena, "HOME");
    return home && path_is_absolute(home) ? path_join(arena, home, ".cache/rwc") : NULL;
}

static void free_server(void *server) {
    rwc_lsp_free(*(rwc_lsp **)server);
}

static Status run(Cli *cli) {
    rwc_lsp **server = NEW(&cli->arena, rwc_lsp *);
    context_defer(cli->context, free_server, (void *)server);
    *server =
        rwc_lsp_new(os_variable(&cli->arena, "RWC_PATH"), cache_folder(&cli->arena), &cli->error);
    if (!*server)
        cli_fail(cli);
    char *buffer = heap_alloc(cli->context, BUFFER_SIZE);
    for (;;) {
        size_t size = 0;
        if (!input_read_arrived(buffer, BUFFER_SIZE, &size))
            context_fail(cli->context, STATUS_FILE, "can't read standard input: %s",
                         strerror(errno));
        const rwc_lsp_reply *reply = rwc_lsp_feed(*server, buffer, size, &cli->error);
        if (!reply)
            cli_fail(cli);
        if (fwrite(reply->bytes, 1, reply->size, stdout) != reply->size || fflush(stdout) != 0)
            return STATUS_FILE; /* main says why. */
        if (size > 0 && !reply->has_exited)
            continue;
        if (reply->was_shut_down)
            return STATUS_OK;
        fputs("rwc: error: the client left without a 'shutdown' request\n", stderr);
        return STATUS_RULES; /* The protocol asks for 1. */
    }
}

static const Flag flags[] = {
    {"stdio", 0, NULL, "Changes nothing. Some editors pass it to every server.", false},
    {0},
};

const Command lsp_command = {
    .name = "lsp",
    .usage = "[FLAG]...",
    .summary = "Runs a language server for editors, on standard input and output.",
    .examples = "  rwc lsp\n"
                "  RWC_PATH=~/packs rwc lsp\n",
    .flags = flags,
    .run = run,
};
