/* Run by the build: compiles each shipped pack, and writes the C file behind api/precompiled.h. */
#include <stdio.h>

#include "compile/bytecode.h"
#include "compile/image.h"

#define BYTES_PER_LINE 64

typedef struct Job {
    Context *context;
    FILE *file;
} Job;

/* As a string, which compilers read much faster than a list of numbers. */
static void write_array(FILE *file, const char *name, size_t index, Bytes bytes) {
    fprintf(file, "static _Alignas(%d) const char %s%zu[] =\n    \"", DATA_ALIGNMENT, name, index);
    for (size_t i = 0; i < bytes.size; i++)
        fprintf(file, "\\%o%s", (unsigned char)bytes.data[i],
                (i + 1) % BYTES_PER_LINE == 0 ? "\"\n    \"" : "");
    fputs("\";\n", file);
}

/* A pack with errors gets no image, so that `rwc check` can still be built to report them. */
static bool write_pack(const Job *job, size_t index) {
    PackRequest request = {.name = shipped_pack_name(index)};
    Program *program = program_load(job->context, &request, 1, NULL);
    RuleSet *rules = program->diagnostics.error_count ? NULL : ruleset_compile(program);
    if (!rules || program->diagnostics.list.count > 0)
        return false;
    Image image = image_make(rules);
    write_array(job->file, "fields", index, image.fields);
    write_array(job->file, "blocks", index, image.blocks);
    return true;
}

static void write_packs(void *data) {
    const Job *job = data;
    Text table = {.context = job->context};
    fputs("#include \"api/precompiled.h\"\n\n", job->file);
    for (size_t i = 0; shipped_pack_name(i); i++)
        if (write_pack(job, i))
            text_printf(&table,
                        "    {\"%s\", {{fields%zu, sizeof fields%zu - 1}, {blocks%zu, sizeof "
                        "blocks%zu - 1}}},\n",
                        shipped_pack_name(i), i, i, i, i);
    fprintf(job->file, "\nconst PrecompiledPack precompiled_packs[] = {\n%s    {0},\n};\n",
            text_string(&table));
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: precompile OUTPUT\n", stderr);
        return 2;
    }
    Job job = {context_new(NULL), fopen(argv[1], "w")};
    bool made = job.context && job.file && context_try(job.context, write_packs, &job) == STATUS_OK;
    if (job.file) {
        made &= !ferror(job.file);
        made &= fclose(job.file) == 0;
    }
    if (!made) {
        fprintf(stderr, "precompile: can't make %s. %s\n", argv[1],
                job.context ? context_message(job.context) : "");
        remove(argv[1]);
    }
    context_free(job.context);
    return made ? 0 : 1;
}
