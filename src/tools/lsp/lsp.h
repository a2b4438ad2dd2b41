/* The language server: bytes from a client in, bytes for it out.
 *
 * Start with server.c, which lists the methods. Between messages the server keeps only the open
 * documents and what it has published. Each answer checks the document's pack afresh (analysis.c),
 * in a context that is then freed, so nothing goes stale and nothing piles up. site.h says what is
 * at a cursor, for hover.c, definition.c and completion.c. */
#ifndef RWC_TOOLS_LSP_LSP_H
#define RWC_TOOLS_LSP_LSP_H

#include "base/json.h"
#include "check/checker.h"

/* The diagnostics of one file. */
typedef struct Publication {
    const char *uri;
    const char *path;
    const char *json; /* An array. */
} Publication;

typedef VECTOR(Publication) PublicationList;

/* What the latest check of a document found. */
typedef struct CheckOutcome {
    Arena arena;
    const char *json;          /* The array of its own diagnostics. */
    PublicationList elsewhere; /* Of files that it loads, and that were not open. */
    VECTOR(uint64_t) reads;    /* The serial numbers of the open documents that it loads. */
    uint64_t newest_serial;    /* It knows nothing of documents that were opened after that one. */
    bool has_fixes;
} CheckOutcome;

typedef struct Document {
    Arena arena; /* Holds the names. */
    const char *uri;
    const char *path; /* NULL unless the URI is that of a file. */
    uint64_t serial;
    int64_t version;
    Text text;
    bool is_stale;      /* It has to be checked again. */
    bool was_edited;    /* Its diagnostics are due, even if they are the same. */
    uint64_t sent_hash; /* Of those that the client has. */
    CheckOutcome outcome;
} Document;

typedef enum LspStage { LSP_NEW, LSP_RUNNING, LSP_SHUT_DOWN } LspStage;

/* Ready to use once the fields up to `output` are set. */
typedef struct LanguageServer {
    Context *context;
    const Allocator *allocator; /* May be NULL, as may the two paths. */
    const char *version;
    const char *search_path;
    const char *cache_folder;
    Text input; /* The start of a message that has not arrived whole. */
    Text output;
    LspStage stage;
    bool has_exited;
    bool takes_markdown; /* These three are capabilities of the client. */
    bool takes_markdown_in_completions;
    bool takes_symbol_trees;
    VECTOR(Document *) documents;
    uint64_t newest_serial;
    bool needs_publishing;
    Arena closed_arena;
    PublicationList closed; /* What the client has of files that are not open. */
} LanguageServer;

/* One message that is being handled. A handler fails with STATUS_USAGE for wrong params. */
typedef struct LspCall {
    LanguageServer *server;
    Arena *arena; /* Its context lasts for this call. */
    const struct json_t *params;
    Document *document; /* For a request about one. */
    JsonWriter *json;   /* The response, to which a request's handler adds "result". */
} LspCall;

/* server.c */

/* Replaces `output` with the answer to these bytes. It fails only when out of memory. */
void lsp_feed(LanguageServer *server, Bytes bytes);
/* Runs `body` with an arena of a new context, and frees that. A failure that `body` does not catch
 * ends the session, so it should let through only a lack of memory. */
void lsp_with_scratch(LanguageServer *server, void (*body)(Arena *arena, void *data), void *data);

/* protocol.c: framing, and reading JSON. */

/* Stands for what is not Unicode in a message, so that the rest of it can be read. */
#define LSP_SUBSTITUTE '\x7f'

typedef enum FrameStatus { FRAME_INCOMPLETE, FRAME_WHOLE, FRAME_FAULTY } FrameStatus;

/* Takes the next message, or a faulty header, off `rest`. */
FrameStatus frame_take(Bytes *rest, Bytes *body);
/* Starts a message, in a text of the arena's context. */
JsonWriter message_begin(Arena *arena);
void message_send(LanguageServer *server, JsonWriter *json);
/* It lasts as long as the arena's context. NULL if the text is not JSON, and `*fault` says why. */
struct json_t *message_parse(Arena *arena, Bytes body, const char **fault);
/* A member of a member, by a path such as "position.line"; or NULL. */
const struct json_t *member_at(const struct json_t *value, const char *path);
/* These two fail with STATUS_USAGE if it is missing, or of another type. */
Bytes member_string(const LspCall *call, const struct json_t *value, const char *path);
uint64_t member_count(const LspCall *call, const struct json_t *value, const char *path);
/* Whether the member is an array that holds the string. */
bool member_lists(const struct json_t *value, const char *path, const char *string);

/* positions.c: the protocol counts lines from 0, and columns in UTF-16 code units. */

/* Turns offsets into positions, quickly as long as they rise. Ready as `(Ruler){.text = text}`. */
typedef struct Ruler {
    Bytes text;
    size_t skipped; /* The bytes of the text before offset 0: a byte-order mark. */
    size_t at;
    uint32_t line;
    uint32_t character;
} Ruler;

/* For the offsets of the document's Source, which starts after any byte-order mark. */
Ruler document_ruler(const Document *document);
void ruler_add_range(Ruler *ruler, JsonWriter *json, const char *key, size_t start, size_t end);
/* The offset of the position at a path in `value`. One past the end of a line, or of the text,
 * stands for that end. */
size_t ruler_read(Ruler ruler, const LspCall *call, const struct json_t *value, const char *path);

/* uri.c */

/* NULL unless it names a file on this machine. */
const char *uri_to_path(Arena *arena, const char *uri);
/* The path may be relative, and hold `..`. */
const char *uri_of_path(Arena *arena, const char *path);

/* documents.c */

/* The one that the params name, or NULL if it is not open. */
Document *document_named(const LspCall *call);
void lsp_did_open(LspCall *call);
void lsp_did_change(LspCall *call);
void lsp_did_close(LspCall *call);
void lsp_did_change_disk(LspCall *call);

/* analysis.c */

/* A document's pack, checked as `rwc check` would check it once every document was saved. */
typedef struct Analysis {
    LanguageServer *server;
    Arena *arena;
    Document *document;
    const char *root;    /* The folder or the file that was loaded. NULL if it has no file. */
    const char *failure; /* Why its folder, or even the file, could not be loaded; or NULL. */
    Program *program;    /* These two are NULL if the file could not. */
    File *file;
    Draft *drafts;
    Document **owners; /* Of each draft. */
} Analysis;

Analysis *analysis_new(LanguageServer *server, Arena *arena, Document *document);
/* The nearest folder above the document that has a pack.rw, or else its own path. */
const char *document_root(Arena *arena, const Document *document);
/* The open document that a loaded file is, or NULL. */
Document *analysis_document(const Analysis *analysis, const File *file);
Ruler analysis_ruler(const Analysis *analysis, const File *file);

/* publish.c */

/* Checks the stale documents, and sends the diagnostics that have changed. */
void lsp_publish(LanguageServer *server);
void publish_array(LanguageServer *server, Arena *arena, const char *uri, const int64_t *version,
                   const char *array);
void add_diagnostic(Arena *arena, JsonWriter *json, Ruler *ruler, const Diagnostic *diagnostic);

/* fixes.c */

typedef struct QuickFix {
    const char *title; /* NULL for none. */
    Span span;
    const char *text;
} QuickFix;

QuickFix quick_fix(Arena *arena, const File *file, const Diagnostic *diagnostic);
void lsp_code_action(LspCall *call);

/* The other requests, each in a file of its name. */

void lsp_hover(LspCall *call);
void lsp_definition(LspCall *call);
void lsp_completion(LspCall *call);
void lsp_symbols(LspCall *call);
void lsp_formatting(LspCall *call);

#endif
